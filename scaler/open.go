package scaler

import "math"

// This file is how a limitLaw treats an app that keeps up, and tells when it no longer does.

// open keeps the limit out of the way of an app that keeps up. The calm latency
// rises only until it is known well, or it would follow a growing overload.
func (l *limitLaw) open(p point, w window) {
	if l.curve != nil { // p has the backlog in it
		l.calm.latency, l.calmAnswers = max(l.base(), instant), max(l.calmAnswers, 2*fewest)
		l.calm.variance = square(coarse)
	}
	l.search, l.starting = search{}, false
	unsure := l.meter.uneven > square(fine/2)*l.calmAnswers
	if unsure && !p.slower(l.calm, changed) || l.calm.latency > p.latency*math.Exp(confidence*math.Sqrt(p.variance)) {
		l.calmAnswers = min(l.calmAnswers+w.successes, max(mostAnswers, l.meter.uneven/square(fine/2)))
		l.calm.latency += min(1, w.successes/l.calmAnswers) * (max(w.meanTook(), instant) - l.calm.latency)
		l.calm.variance = square(fine)
	}
	l.calm.inFlight = 1
	burst := w.starved > 0 && w.meanTook() < changed*l.calm.latency && max(w.arrivals, w.ended) < changed*min(w.arrivals, w.ended)
	l.calmRate += min(1, w.successes/mostAnswers) * (min(w.rate(), w.demand()) - l.calmRate)
	switch want := headroom * l.calmRate * l.calm.latency; {
	case want > hair*float64(l.home):
		l.settle(round(want), Headroom)
	case burst:
		l.settle(2*l.home, Headroom)
	default:
		l.set(l.home, Restore)
	}
}

// copes reports whether an app that has filled an open limit still keeps up, as one
// does that has only got slower. It is given the benefit of that doubt once.
func (l *limitLaw) copes(w window) bool {
	return l.curve == nil && !l.starting && w.arrivals < square(hair)*w.ended &&
		float64(l.home) < changed*headroom*max(1, l.calmRate*l.calm.latency)
}

// strained reports whether the app may be overloaded though nothing waits for the
// limit: by more than it can finish, by a steady number such as clients in a loop,
// or with a queue inside a worker.
func (l *limitLaw) strained(p point, w window, looped float64, raised bool) bool {
	sinking := raised && w.arrivals > changed*w.ended && p.slower(l.calm, changed) || l.swamped(w)
	looping := looped > patience*max(1, p.latency) || looped > 0 && (raised || l.curve != nil)
	steady := (looping || w.inFlight() > fullShare*float64(l.ceiling)) && p.latency > instant && p.inFlight > changed
	crowded := l.wary && !l.saturated && p.inFlight > firstLimit && p.slower(l.calm, square(changed))
	return sinking || steady || crowded
}

// swamped reports whether answers fall behind, and are slower than the headroom allows for.
func (l *limitLaw) swamped(w window) bool {
	seen := point{latency: w.meanTook(), variance: max(l.meter.uneven, w.uneven()) / w.successes}
	filling := 2*w.inFlight() > float64(l.limit) // or it is chance, in an app that has long been slower
	return filling && w.successes > leastAnswers && w.arrivals > changed*w.ended && l.calm.latency > 0 && seen.slower(l.calm, headroom)
}
