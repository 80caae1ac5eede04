package scaler

import "math"

const (
	// The knees that are considered run from 1 up, kneesAnOctave to each doubling.
	kneesAnOctave, octaves = 12, 14
	// How likely the app's capacity is to change in one reaction time, and its speed.
	newCapacity, newSpeed = 0.1, 0.02
	// negligible is the weight under which a guess has no say in the limit.
	negligible = 1e-4
)

// A curve is what is known of the app's latency at each concurrency: a weight for every guess.
type curve []guess

// newCurve knows one point.
func newCurve(p point) curve {
	c := make(curve, 0, kneesAnOctave*octaves*len(shapes))
	for i := range kneesAnOctave * octaves {
		for s := range shapes {
			g := guess{knee: math.Exp2(float64(i) / kneesAnOctave), shape: &shapes[s]}
			slow := g.slowdown(p.inFlight) // a great one is unlikely
			g.belief = belief{g.prior() / max(1, slow/firstLimit), math.Log(p.latency / slow), p.variance}
			c = append(c, g)
		}
	}
	c.normalise()
	return c
}

// learn weighs each guess by how well it foretold p. The app may have changed its
// capacity or its speed in the meantime, which is given in reaction times. Or, by
// the chance of a hiccup, p is slow for a reason that has passed.
func (c curve) learn(p point, meantime, hiccup float64) {
	all := c.overall()
	for i := range c {
		g := &c[i]
		base := math.Log(p.latency / g.slowdown(p.inFlight))
		resized := belief{meantime * newCapacity * g.prior(), all.base, all.variance}
		retimed := belief{meantime * newSpeed * (g.weight + g.prior()/4), all.base, 1}
		unmoved := g.belief
		if unmoved.weight *= hiccup; base < g.base {
			unmoved.weight = 0
		}
		g.belief = g.seeing(base, p.variance).or(resized.seeing(base, p.variance)).or(retimed.seeing(base, p.variance)).or(unmoved)
	}
	c.normalise()
}

// expect forgets all about the knee but that it is most likely between low and high.
func (c curve) expect(low, high float64) {
	all := c.overall()
	for i := range c {
		g := &c[i]
		if g.belief = (belief{g.prior(), all.base, all.variance}); g.knee < low || g.knee > high {
			g.weight /= 100
		}
	}
	c.normalise()
}

func (c curve) overall() (all belief) {
	for i := range c {
		all = all.or(c[i].belief)
	}
	return all
}

func (c curve) normalise() {
	var total float64
	for i := range c {
		c[i].weight += 1e-100 // lest a point that no guess foresaw leave none
		total += c[i].weight
	}
	for i := range c {
		c[i].weight /= total
	}
}

// under is the chance that the knee is under n.
func (c curve) under(n float64) (chance float64) {
	for i := 0; i < len(c) && c[i].knee < n; i++ {
		chance += c[i].weight
	}
	return chance
}

// knee returns the concurrency that the knee is under, with that chance.
func (c curve) knee(chance float64) float64 {
	i := 0
	for ; i < len(c)-1 && chance > c[i].weight; i++ {
		chance -= c[i].weight
	}
	return c[i].knee
}

// best returns the limit up to top that promises the greatest share of what could be had.
func (c curve) best(top int, charge float64) (best int) {
	var most float64
	for limit := min(top, round(c.knee(0.05))); ; limit = min(top, max(limit+1, scale(limit, 1.03))) {
		var worth float64
		for i := range c {
			if g := &c[i]; g.weight > negligible {
				worth += g.weight * g.worth(float64(limit), charge) / g.worth(min(g.knee, float64(top)), charge)
			}
		}
		if worth > most || best == 0 {
			best, most = limit, worth
		}
		if limit == top || worth < 0.8*most {
			return best
		}
	}
}

// regret is the throughput that a limit is expected to lose by being too high, and too low.
func (c curve) regret(limit int, charge float64) (high, low float64) {
	for i := range c {
		g := &c[i]
		ideal := max(g.worth(math.Floor(g.knee), charge), g.worth(math.Ceil(g.knee), charge))
		if loss := g.weight * (1 - g.worth(float64(limit), charge)/ideal); g.knee < float64(limit) {
			high += loss
		} else {
			low += loss
		}
	}
	return high, low
}
