package scaler

import "math"

const (
	// A change in the app should be met within reactTime or reactAnswers, whichever is later.
	reactTime, reactAnswers = 10, 500
	// A probe is due when its urge reaches one. In a reaction time the urges grow by
	// upUrge and downUrge, and with each point by doubt times the throughput that is
	// at stake on that side.
	upUrge, downUrge, doubt = 2, 0.3, 8
	// hiccups is how often the shortest window is spoiled by a pause of the machine or the app.
	hiccups = 0.1
	// A probe down goes just under the knee that the app has at least, by this chance.
	downChance = 0.25
)

// A taste is how much latency matters beside throughput.
type taste struct {
	charge float64 // see guess.worth
	stride float64 // the factor from one limit to the next, while no knee is in sight
	upStep float64 // the factor from the limit to a probe above it, unless noise would hide that
}

func (l *limitLaw) taste() taste {
	if l.ranked {
		return taste{charge: 0.2, stride: 1.25, upStep: 1.2}
	}
	return taste{charge: 0.03, stride: 2, upStep: 1.4}
}

// A search is what a limitLaw knows of an app that has not kept up.
type search struct {
	curve     curve   // nil while the limit is open
	unloaded  float64 // its latency with no load
	highest   float64 // the most in flight at any of its points
	up, down  float64 // the urges to probe
	saturated bool    // a higher limit would likely add no throughput
}

// newSearch soon probes down, since the latency with no load is what places the knee.
func newSearch(c curve) search {
	return search{curve: c, unloaded: math.Exp(c.overall().base), down: 0.9}
}

// seek learns from a point, and goes to the best limit or probes beside it.
func (l *limitLaw) seek(p point, w window) {
	meantime := min(w.elapsed/reactTime, w.successes/reactAnswers, 1)
	l.curve.learn(p, meantime, hiccups*square(min(1, shortest/w.elapsed)))
	l.easyFor, l.highest, l.unloaded = 0, max(l.highest, p.inFlight), math.Exp(l.curve.overall().base)

	top, taste := l.reach(p, w), l.taste()
	best := l.curve.best(top, taste.charge)
	l.saturated = l.curve.under(changed*min(float64(best), max(p.inFlight, float64(l.limit)))) > 1-downChance
	if l.starting = l.starting && best == top; l.maxDuration == 0 {
		best = min(max(best, l.leap(p)), l.ceiling)
	}
	why, probed, used := l.reasonFor(best, p), l.limit != l.home, float64(best)
	if l.home = best; !w.pressed() {
		used = min(used, max(w.inFlight(), p.inFlight))
	}

	high, low := l.curve.regret(round(used), taste.charge)
	if l.down += doubt * high; best < top {
		l.up += min(upUrge*meantime, 0.25) + doubt*low
		l.down += min(downUrge*meantime, 0.1)
	}
	// To dip under an app that may be coping is the greater harm, so up comes first.
	mayDip := used > changed && (l.saturated || !w.pressed() || best < top && l.highest > taste.upStep*used/hair)
	switch {
	case probed && max(l.up, l.down) < 2:
		l.set(best, why)
	case mayDip && l.down >= max(1, l.up):
		l.down = 0
		// Under a gentle bend, latency is back to its base only well below the best limit.
		dip := min(min(used, l.curve.knee(downChance))/hair, hair*p.inFlight*l.unloaded/p.latency)
		if !l.saturated {
			dip = min(dip, used/2)
		}
		l.set(round(max(used/3, min(used-1, dip))), Probe)
	case l.up >= 1:
		l.up = 0
		l.set(max(best+1, scale(best, max(taste.upStep, 1+3*l.meter.noise()))), Probe)
	default:
		l.set(best, why)
	}
}

func (l *limitLaw) reasonFor(best int, p point) Reason {
	switch {
	case l.limit != l.home && near(best, l.home):
		return Restore
	case best > l.limit:
		return Gain
	case l.maxDuration > 0 && p.latency > l.maxDuration:
		return TooSlow
	}
	return Knee
}

// reach is the highest limit that may follow p: a stride from what was in flight, or a
// knee that is sure and has been passed before.
func (l *limitLaw) reach(p point, w window) int {
	step := l.taste().stride
	if l.starting && p.inFlight > 4*firstLimit && p.latency > changed*l.calm.latency { // a leap may have gone too far
		step = 1.25
	}
	top := max(float64(l.home), math.Ceil(step*min(float64(l.limit), max(p.inFlight, w.inFlight()))), min(l.highest, l.curve.knee(0.1)))
	if l.maxDuration > 0 { // at worst, latency grows in step with what is in flight
		top = min(top, math.Floor(p.inFlight*l.maxDuration/p.latency)+min(1, math.Floor(l.maxDuration/p.latency/hair)))
	}
	return min(round(top), l.ceiling)
}

// needs is the most that are likely to be worth letting in at once.
func (l *limitLaw) needs() float64 {
	if !l.saturated {
		return most
	}
	return max(float64(l.home), l.curve.knee(1-downChance))
}
