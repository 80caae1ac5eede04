package scaler

import "math"

const (
	// firstLimit is low, so that the first answers show the app with little load.
	firstLimit = 4
	// headroom is the limit over what is in flight while no knee is known: enough
	// for a healthy app to get four times slower.
	headroom = 4
	// changed is the factor in latency that is more than an app's usual drift, and
	// strained the one that calls for a search though nothing has waited yet.
	changed, strained = 1.4, 2
	// keepingUp is the most arrivals for each answer of an app that copes.
	keepingUp = 1.1
	// surplus is the factor by which a crowd must grow during a dip, to show that
	// the dip is holding back an app that was coping.
	surplus = 1.25
)

// A limitLaw learns how many requests to let in at once. It is in one of three
// states. While open, it keeps the limit out of the app's way. When the limit
// fills or latency rises, a survey looks for the knee. Then it holds the limit
// there, and peeks to either side.
type limitLaw struct {
	maxDuration float64
	wary        bool // more workers may come, so a backlog should wait for them in the queue

	limit    int
	reason   Reason
	home     int // the limit to come back to after a probe
	ceiling  int // the fixed limits
	gauge    gauge
	measured table

	first   point   // the first answers
	calm    window  // the app with no load
	latency float64 // the latest
	rush    window  // the last few answers, while the limit is full

	survey *survey // nil unless one is under way
	knee   *knee   // nil until one has been found
	dipped bool    // a dip from the open state has been tried

	// saturated means that a higher limit is known to add no throughput.
	saturated bool
}

func newLimitLaw(maxDuration float64, wary bool) *limitLaw {
	return &limitLaw{
		maxDuration: maxDuration, wary: wary,
		limit: firstLimit, home: firstLimit, ceiling: most, measured: table{keep: 24},
	}
}

func (l *limitLaw) step(now look) {
	l.ceiling = min(now.fixed, most)
	now.allowed = float64(min(l.limit, l.ceiling)) * now.elapsed
	l.gauge.take(now, l.limit)
	w := l.gauge.window
	if w.successes >= firstLimit {
		l.latency = w.latency()
	}
	if l.knee != nil {
		l.knee.sinceFull += now.elapsed
	}
	switch {
	case l.first.empty():
		l.start(now)
	case l.survey != nil && l.survey.harms(now):
		l.calm = l.survey.doubt
		l.open(l.calm)
	case l.survey != nil && l.swamped(w):
		l.retreat()
	case l.survey == nil && l.limit > l.home && w.failing():
		l.set(l.home, Restore)
	case l.survey == nil && l.collapsed(now):
		l.rescue()
	case !l.gauge.ready():
	case l.maxDuration > 0 && w.latency() > l.maxDuration && l.limit > 1:
		l.settle(round(math.Floor(w.inFlight()*l.maxDuration/w.latency())), TooSlow)
		l.knee.confirmed = true
	case l.survey != nil:
		l.explore(w)
	case l.knee == nil:
		l.follow(w)
	case l.limit != l.home:
		l.peek(w)
	default:
		l.hold(w)
	}
}

// set moves the limit, within the fixed ones.
func (l *limitLaw) set(limit int, why Reason) {
	if limit = min(limit, l.ceiling); limit == l.limit {
		return
	}
	// After a raise, answers are due within the time that they took before it.
	if l.gauge.restart(math.Inf(1)); limit > l.limit {
		l.gauge.restart(l.latency)
	}
	l.limit, l.reason, l.rush = limit, why, window{}
}

// close ends the gauge's window, and keeps its throughput for people to read.
func (l *limitLaw) close() {
	if w := l.gauge.close(); w.full() {
		l.measured.record(l.limit, w.rate())
	}
}

// start waits for the first round of answers, and leaps if requests are waiting.
func (l *limitLaw) start(now look) {
	w := l.gauge.window
	if w.successes < float64(min(l.limit, l.ceiling)) {
		return
	}
	w.blend(min(1, ratio(headroom*w.took, w.busy)), window{}) // long polls may fill most slots
	w.successes, w.took, w.squares = l.gauge.successes, l.gauge.took, l.gauge.squares
	l.calm = w.counted()
	l.first, l.latency = point{l.limit, l.calm}, l.calm.latency()
	if now.starved > 0 && l.limit < l.ceiling {
		l.survey = &survey{upFirst: true, eager: true}
		l.probe(max(stride*l.limit, l.leap(l.first)))
	}
}

// follow keeps the limit out of the way of an app whose knee is not known.
func (l *limitLaw) follow(w window) {
	if w.starved == 0 && !w.within(rough) && (l.dipped || !w.within(crude)) {
		return
	}
	l.close()
	slow, keepsUp := w.slower(l.calm, strained), w.arrivals < keepingUp*w.ended
	// A few clients in a loop can saturate an app from the start, so that it is never seen calm.
	unproven := !l.dipped && w.inFlight() < 2*stride*firstLimit && w.latency() > instant
	switch {
	case w.full() && (!slow || !keepsUp):
		l.begin(&survey{upFirst: !slow, eager: true}, point{l.limit, w})
	case !keepsUp && w.latency() > changed*l.calm.latency(): // the limit will fill
	case (slow || unproven) && round(w.inFlight()) > 1:
		l.dipped = true
		l.begin(&survey{doubt: w}, point{round(w.inFlight()), w})
	default:
		if w.starved > 0 && w.latency() < changed*max(l.calm.latency(), instant) { // bursts
			l.home = scale(l.limit, 2)
		}
		if w.noise() < l.calm.noise() && !l.calm.within(rough) || l.calm.slower(w, 1) {
			l.calm = w
		}
		l.open(w)
	}
}

// open forgets the knee, and makes room above what was in flight in w.
func (l *limitLaw) open(w window) {
	l.survey, l.knee, l.saturated = nil, nil, false
	if want := headroom * w.inFlight(); want > keepingUp*float64(l.home) {
		l.home = round(want)
	}
	l.set(l.home, Headroom)
}

// collapsed reports whether the last few answers came far too late, while
// requests pile up. It does not wait for a window, which would take ever longer.
func (l *limitLaw) collapsed(now look) bool {
	if l.gauge.draining || !now.full() || l.knee != nil && !l.knee.wasFull {
		if now.ended > 0 {
			l.rush = window{}
		}
		return false
	}
	if l.rush.successes >= fewest {
		l.rush = window{}
	}
	l.rush.add(now.window)
	usual := l.usual()
	return l.rush.successes >= fewest && l.rush.slower(usual, strained) && l.rush.meanTook() > strained*usual.latency() &&
		(headroom*now.queued >= l.limit || now.refusals > 0)
}

// rescue begins a survey at what the collapsed app's throughput would need at its usual speed.
func (l *limitLaw) rescue() {
	w := l.rush.counted()
	needed := round(w.throughput() * l.usual().latency())
	l.survey = &survey{}
	l.survey.record(point{l.limit, w})
	l.probe(min(scale(l.limit, 0.5), max(needed, l.limit/(2*stride))))
}

// usual returns the app as it normally is at the present limit.
func (l *limitLaw) usual() window {
	switch {
	case l.knee == nil:
		return l.calm
	case l.knee.home.empty():
		return l.knee.expected
	}
	return l.knee.home
}

// expectWorkers ends a survey whose result more workers are about to undo.
func (l *limitLaw) expectWorkers(present int) {
	if l.knee == nil {
		l.survey, l.saturated = nil, true
		l.set(min(l.limit, max(l.first.limit, present)), Resized)
	}
}

// resize moves the limit along with the worker count.
func (l *limitLaw) resize(from, to int) {
	switch {
	case l.knee != nil:
		l.settle(max(scale(l.home, float64(to)/float64(from)), min(to, l.home)), Resized)
		l.knee.nextDip = 0
	case to > from && l.saturated:
		l.survey, l.home = &survey{upFirst: true}, max(to, l.first.limit+1)
		l.set(l.home, Resized)
	case to > l.limit:
		l.survey, l.home = nil, to
		l.set(l.home, Resized)
	}
	l.saturated = false
}
