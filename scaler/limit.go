package scaler

const (
	// firstLimit is low, so that the first answers show the app with little load.
	firstLimit = 4
	// headroom is the limit over what a calm app has in flight: enough for it to
	// get four times slower.
	headroom = 5
	// changed is the factor in latency, or between arrivals and answers, that is
	// more than chance. Within hair, two figures count as the same.
	changed, hair = 1.5, 1.1
	// forgetAfter is the time without waiters after which a knee is stale.
	forgetAfter = 300
	// patience is how long the same clients must loop, in seconds and in rounds,
	// before they are held back to see what the app does with fewer.
	patience = 4
)

// A limitLaw learns how many requests to let in at once. While the app keeps up,
// the limit stays out of its way. While it does not, each point sharpens a curve,
// and the limit is the best for that curve.
type limitLaw struct {
	maxDuration float64
	single      bool // it is for one worker of several, whose share of the arrivals is not known
	ranked      bool // some requests go before others, which they cannot do inside the app
	wary        bool // more workers may come, so a backlog should wait for them in the queue

	limit    int
	reason   Reason
	home     int // the limit to come back to after a probe
	ceiling  int // the fixed limits
	meter    meter
	measured table

	calm        point   // the app with little load
	calmAnswers float64 // behind it
	calmRate    float64 // answers a second, while the limit is open
	pace        float64 // arrivals a second, in the later part of the window
	starting    bool    // requests have waited from the first answers on
	easyFor     float64 // since the curve last learned

	search
}

func newLimitLaw(maxDuration float64, wary bool) *limitLaw {
	return &limitLaw{
		maxDuration: maxDuration, wary: wary, meter: newMeter(),
		limit: firstLimit, home: firstLimit, ceiling: most, measured: table{keep: 24},
	}
}

func (l *limitLaw) step(now look) {
	l.ceiling = min(now.fixed, most)
	l.easyFor, l.ranked = l.easyFor+now.elapsed, now.ranked
	l.wake(now)
	l.pace += min(1, ratio(3*now.elapsed, l.meter.elapsed+now.elapsed)) * (now.demand() - l.pace)
	if !l.meter.take(now, l.limit) {
		return
	}
	w, wanted := l.meter.window, fine
	if w.pressed() && !l.saturated || max(l.limit, l.home) >= 2*min(l.limit, l.home) {
		wanted = coarse
	}
	switch {
	case l.calm.latency == 0 && w.ended == 0:
		l.await(now)
	case !l.meter.ready(wanted) && (l.curve != nil || !l.swamped(w)):
	case w.failing() && (l.calm.latency == 0 || w.took < changed*l.calm.latency*w.ended): // not for want of time
		l.meter.close()
	default:
		l.follow(w, now)
	}
}

// follow moves the limit at the end of a window.
func (l *limitLaw) follow(w window, now look) {
	raised, even := l.meter.raised, l.meter.uneven
	p := l.meter.measure()
	if w.uneven() > 4*even+1 { // the answers before have missed the long requests
		l.calmAnswers = 1
	}
	l.calm.variance = max(l.calm.variance, ratio(l.meter.uneven, l.calmAnswers))

	// A limit that is full of long polls says nothing of the app.
	pressed := w.starved > w.elapsed/2 && (headroom*w.took > float64(l.limit)*w.elapsed || w.meanTook() > changed*l.calm.latency)
	tooSlow := l.maxDuration > 0 && p.latency > l.maxDuration
	if pressed {
		l.measured.record(l.limit, w.rate())
	}
	switch {
	case l.calm.latency == 0:
		l.start(p, w, now)
	case w.starved > 0 && !tooSlow && l.copes(w):
		l.settle(2*l.home, Headroom)
	case pressed || tooSlow || l.strained(p, w, now.looped, raised):
		if l.curve == nil {
			if l.calm.variance > 0.5 || !pressed && !p.slower(l.calm, changed) { // too vague, or never calm
				l.calm = p
			}
			l.search = newSearch(newCurve(l.calm))
		}
		l.seek(p, w)
	case now.starved > 0 && w.arrivals > changed*w.ended: // a flood may have begun: the next window will tell
	case l.saturated && (l.easyFor < forgetAfter || l.wary):
		l.set(l.home, Restore)
	default:
		l.open(p, w)
	}
}

// base is the latency with no load, or zero before the first answers.
func (l *limitLaw) base() float64 {
	if l.curve == nil {
		return l.calm.latency
	}
	return l.unloaded
}

func near(a, b int) bool { return float64(max(a, b)) <= hair*float64(min(a, b)) }

// settle makes limit the one to hold.
func (l *limitLaw) settle(limit int, why Reason) {
	l.home = min(limit, l.ceiling, most)
	l.set(l.home, why)
}

// set moves the limit, within the fixed ones. The next point leaves out a round of
// answers, but not on the way up to a knee: there requests are waiting for it.
func (l *limitLaw) set(limit int, why Reason) {
	if limit = min(limit, l.ceiling); limit == l.limit {
		return
	}
	if limit > l.limit && !l.saturated {
		l.meter.raised = l.starting || l.curve != nil
	} else if !near(limit, l.limit) {
		l.meter.restart(limit)
	}
	l.limit, l.reason = limit, why
}

// resize moves the limit along with the worker count.
func (l *limitLaw) resize(from, to int) {
	if to < from && l.home <= to {
		return
	}
	factor, limit := float64(to)/float64(from), max(l.limit, to)
	if l.saturated {
		limit = max(round(factor*min(float64(l.home), hair*l.curve.knee(0.5))), min(to, l.home))
	}
	if l.curve == nil && l.starting {
		l.curve = newCurve(l.calm)
	}
	if c, saturated := l.curve, l.saturated; c != nil {
		c.expect(c.knee(0.1)*min(1, factor), c.knee(0.9)*max(1, factor))
		l.search = newSearch(c)
		l.saturated = saturated
	}
	l.starting = false
	l.settle(limit, Resized)
	l.meter.restart(min(l.limit, max(from, to)))
}
