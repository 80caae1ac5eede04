package scaler

// This file is how a limitLaw meets an app that is busy from the start. It may be
// wide and healthy, and then every round spent on small steps loses requests. Or
// it may be overloaded, and then a leap buries it for many rounds.

const (
	// The very first answers are enough for a leap only where steps would cost
	// too much: from this latency on, and this many arrivals a second.
	leapLatency, leapPace = 0.25, 20
	// A leap goes to leapAhead times the offered concurrency, but falls short of
	// one under wide: an app that serves one at a time looks much like that.
	leapAhead, wide = 1.2, 48
	// From slowAnswer on, clients can wait a round and a mistake takes long to
	// work off, so the first leap goes half way. No leap counts on more than slowest.
	slowAnswer, slowest = 1, 6
	// firstStreams is how long the first streams may flow with no end before more are let in.
	firstStreams = 4
	// safe is the chance of a knee at the present limit under which a later leap is safe.
	safe = 0.2
)

// wake begins anew when a crowd comes to an app that has had next to no load. What
// it had tells nothing of its knee, and may have been only health checks.
func (l *limitLaw) wake(now look) {
	asleep := l.calm.latency > 0 && l.curve == nil && !l.starting && l.home <= 2*firstLimit && l.calmRate*l.calm.latency < 1
	if asleep && now.starved > 0 && now.queued > l.limit {
		l.calm, l.meter = point{}, newMeter()
	}
}

// await is for the time before anything has ended.
func (l *limitLaw) await(now look) {
	switch waited := l.meter.starved; {
	case waited > firstStreams && now.flowing >= l.limit: // the app is at work on them all
		l.meter.starved -= firstStreams / 2
		l.settle(2*l.limit, Headroom)
	case waited > 2*slowAnswer && l.pace > leapPace && !l.wary: // four answers would tell too little, too late
		l.settle(max(l.limit, firstLimit*firstLimit), Headroom)
	}
}

// start takes the first point.
func (l *limitLaw) start(p point, w window, now look) {
	p.latency = max(p.latency, min(ratio(w.busy-w.wasted, w.ended), unanswered*p.latency)) // the first to end are the short ones
	l.calm, l.calmAnswers, l.starting = p, w.successes, now.starved > 0
	leap := l.offered(p)
	if p.latency > slowAnswer {
		leap /= 2
	}
	switch {
	case !l.starting:
	case l.wary:
		l.settle(2*l.limit, Headroom)
	case p.latency < leapLatency || l.pace < leapPace || p.latency < slowAnswer && l.pace < 2*leapPace:
		l.settle(min(max(leap, 2*l.limit), 4*l.limit), Headroom)
	default:
		l.settle(max(leap, 2*l.limit), Headroom)
	}
}

// leap returns the limit to go to after a later point, or zero if that is for the curve to say.
func (l *limitLaw) leap(p point) int {
	if !l.starting || l.single || l.curve.under(p.inFlight) > safe {
		return 0
	}
	return min(l.offered(p), round(square(p.inFlight)/2))
}

// offered is the limit that lets in all that arrives, if the app keeps p's speed.
func (l *limitLaw) offered(p point) int {
	n := l.pace * min(p.latency, slowest)
	return round(leapAhead * n * min(1, n/wide))
}
