package scaler

import "math"

const (
	// room is the limit over the knee, so that the app never waits for its next request.
	room = 1.1
	// peekStep is the factor from the limit to a peek. With room, a peek down is
	// still under the knee, where it shows the latency with no load.
	peekStep = 1.4
	// peekRest is the time between peeks, as a multiple of the time that one takes.
	peekRest = 3
	// A peek down, a dip, costs more than one up. After a move it is one peek in
	// firstDip, and in time one in rarestDip.
	firstDip, rarestDip = 3, 12
	// Where the knee is a gentle bend, a peek up finds more throughput. A likely gain
	// raises the limit by gainStep, up to stretch times the latency with no load.
	// A clear gain of clearGain is taken whatever the latency.
	gainStep, stretch, clearGain = 1.15, 1.6, 1.02
	// flat is the share of the throughput that a peek down must keep, to show
	// that the limit is higher than it need be.
	flat = 0.92
	// forgetAfter is the time without a full window after which a knee is stale.
	forgetAfter = 300
)

// A knee is what has been measured at and around the limit since it last moved.
type knee struct {
	below, home, above window
	expected           window // stands in for home until that has been measured

	confirmed bool // measured, and not only scaled along with the workers
	wasFull   bool
	sinceFull float64

	peekIn         float64
	peeks, nextDip int
}

// settle makes limit the one to hold.
func (l *limitLaw) settle(limit int, why Reason) {
	k := &knee{expected: l.usual(), peekIn: 1, nextDip: firstDip, wasFull: l.knee != nil && l.knee.wasFull}
	l.survey, l.knee, l.home = nil, k, min(limit, l.ceiling)
	l.set(l.home, why)
	l.gauge.close()
}

// hold watches for a change in the app, and starts a peek when one is due.
func (l *limitLaw) hold(w window) {
	k := l.knee
	slower, faster := w.slower(k.home, changed), k.home.slower(w, changed)
	if k.home.empty() {
		slower = w.slower(k.expected, strained)
	}
	if !slower && !w.within(rough) {
		return
	}
	l.close()
	wasFull := k.wasFull
	if k.wasFull, l.saturated = w.full(), false; k.wasFull {
		k.sinceFull = 0
	}
	switch {
	case k.sinceFull > forgetAfter || w.full() && w.latency() < instant:
		l.open(w)
	case !w.full():
	case slower || faster:
		// An app that was coping may only have got slower, and then needs more.
		l.begin(&survey{upFirst: faster || !wasFull, eager: !wasFull}, point{l.limit, w})
	default:
		l.saturated = true
		quicker := k.home.latency() > w.latency()*margin(k.home, w) // as when capacity has grown
		k.home.add(w)
		if k.peekIn -= w.elapsed; k.peekIn > 0 && !quicker {
			return
		}
		if k.peeks++; k.peeks >= k.nextDip && l.home > 1 && !quicker {
			k.nextDip = k.peeks + min(firstDip+k.peeks/2, rarestDip)
			l.set(min(l.home-1, scale(l.home, 1/peekStep)), Probe)
		} else {
			l.set(l.peekUp(), Probe)
		}
	}
}

func (l *limitLaw) peekUp() int { return max(l.home+1, scale(l.home, peekStep)) }

// peek takes in a short look at another limit. One that gains in proportion is
// followed by a second, further up, and then by a survey.
func (l *limitLaw) peek(w window) {
	if !w.within(rough) {
		return
	}
	k := l.knee
	l.close()
	k.peekIn = max(1, peekRest*ratio(w.successes, k.home.rate()))
	here, there := point{l.home, k.home}, point{l.limit, w}
	up, further, promising := l.limit > l.home, l.limit > l.peekUp(), there.power() > here.power()
	switch {
	case !w.full() && !up:
		l.set(l.home, Restore)
	case !w.full() && !w.slower(k.home, 1): // the app meets the demand
		l.settle(l.limit, Gain)
	case further && promising:
		l.begin(&survey{upFirst: true}, here, there)
	case further:
		l.refine(false)
	case up && promising && l.limit < l.ceiling:
		k.above.add(w)
		l.set(scale(l.limit, 2/gainStep), Probe)
	case up:
		k.above.add(w)
		l.refine(false)
	default:
		k.below.add(w)
		l.refine(true)
	}
}

// refine ends a peek, and moves the limit if all the peeks together call for it.
// It lowers it only after a dip, since the latency with no load may have drifted.
func (l *limitLaw) refine(dipped bool) {
	k, home := l.knee, float64(l.home)
	want, doubt := home, margin(k.below, k.home)
	if !k.below.empty() {
		want = room * peak(k.home, k.above) * max(k.below.latency(), instant)
	}
	gain, luck := ratio(k.above.throughput(), k.home.throughput()), margin(k.above, k.home)
	bends := gain > luck && k.home.latency() < stretch*l.calm.latency()
	wasteful := gain < 1/luck || k.below.throughput() > flat*k.home.throughput()
	switch {
	case exceeds(gain, clearGain, k.above, k.home):
		l.settle(l.peekUp(), Gain)
		l.knee.expected, l.knee.nextDip = k.above, 2*firstDip
	case bends || want/doubt > home+0.3:
		l.settle(max(l.home+1, round(min(max(want, gainStep*home), peekStep*home))), Gain)
		l.knee.below = k.below
	case dipped && wasteful && round(want*doubt) < l.home:
		if k.below.latency() < l.calm.latency() {
			l.calm = k.below
		}
		l.settle(round(want*math.Sqrt(doubt)), Knee)
		l.knee.confirmed = true
	default:
		k.confirmed = k.confirmed || dipped
		if k.home.noise() < precise {
			k.below.halve()
			k.home.halve()
			k.above.halve()
		}
		l.set(l.home, Restore)
	}
}
