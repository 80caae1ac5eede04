package scaler

// This file is how a limitLaw conducts a survey.

const (
	// stride is the step up of an eager survey.
	stride = 4
	// leapAfter is the latency from which strides would take too long, so that an
	// eager survey goes straight to the offered concurrency, times leapAhead.
	leapAfter, leapAhead = 0.25, 1.3
	// swamp is the factor by which answers must fall short to end a raise early.
	swamp = 2.5
	// surveyRoom is the limit over the knee that a survey finds. An app that
	// thrashes makes that an underestimate, and too low costs more than too high.
	surveyRoom = 1.25
)

// begin starts s from points that have been measured already.
func (l *limitLaw) begin(s *survey, points ...point) {
	l.survey = s
	for _, p := range points {
		s.record(p)
	}
	l.advance()
}

func (l *limitLaw) probe(limit int) {
	if l.survey.due = 0; limit > l.limit {
		l.survey.due = l.latency
	}
	l.set(limit, Probe)
}

// explore takes w into the survey, once it says enough.
func (l *limitLaw) explore(w window) {
	s, here, pivot := l.survey, point{l.limit, w}, l.first
	if len(s.points) > 0 {
		_, pivot, _ = s.around()
	}
	if i, seen := s.find(l.limit); seen {
		// A point that is measured again is left when it has twice the answers.
		if here.add(s.points[i].window); !here.within(rough) && w.successes < s.points[i].successes {
			return
		}
	} else if a, b := here.power(), pivot.power(); !w.within(max(rough, pivot.noise()/2)) && !exceeds(max(a, b), min(a, b), w, pivot.window) {
		return
	}
	l.close()
	if len(s.points) == 0 && w.slower(l.calm, 1) {
		s.upFirst = false
	}
	switch {
	case w.full():
		s.record(point{l.limit, w})
		l.advance()
	case l.limit <= pivot.limit: // the load has gone
		l.survey = nil
		l.set(l.home, Restore)
	case w.slower(pivot.window, keepingUp): // all clients are in, and wait inside the app
		s.record(point{min(l.limit, max(round(w.inFlight()), pivot.limit+1)), w})
		l.advance()
	default: // the app meets the demand
		l.calm, l.home = w, l.limit
		l.open(w)
	}
}

// advance goes to the survey's next point, or settles on its result.
func (l *limitLaw) advance() {
	s := l.survey
	_, pivot, above := s.around()
	l.saturated = above.limit > 0 && above.slower(pivot.window, 1) || !s.upFirst && pivot.slower(l.calm, 1)
	unloaded := min(s.points[0].latency(), l.calm.latency())
	if l.knee != nil { // the app has changed since it was calm
		unloaded = s.points[0].latency()
	}
	switch next := s.next(l.ceiling); {
	case s.eager && above.limit == 0 && next > pivot.limit && pivot.latency() < changed*max(unloaded, instant):
		l.probe(l.leap(pivot))
	case next > 0:
		l.probe(next)
	default:
		knee, calm := s.result()
		l.settle(round(surveyRoom*knee), Knee)
		l.calm, l.saturated = calm, true
		l.knee.expected, l.knee.confirmed, l.knee.wasFull = pivot.window, true, true
	}
}

// leap returns the next limit above p: enough for all that arrives, if the app keeps its speed.
func (l *limitLaw) leap(p point) int {
	offered := round(leapAhead * l.gauge.pace * p.latency())
	if p.latency() < leapAfter || l.wary {
		offered = min(offered, stride*p.limit)
	}
	return max(offered, 2*p.limit)
}

// swamped reports whether a raise has brought far fewer answers than were due. It
// spares waiting for a round of answers from an app that has far too much.
func (l *limitLaw) swamped(w window) bool {
	due := l.survey.due
	answers := ratio(w.busy, due)
	late := w.meanTook() > loaded*max(due, instant) || w.ended == 0 && w.elapsed > 2*due
	return due > 0 && w.failing() || late && w.elapsed >= max(shortest, due) && answers > 2*fewest && w.ended < min(answers/swamp, w.inFlight())
}

// retreat records a raise that swamped the app, and goes on below it.
func (l *limitLaw) retreat() {
	s := l.survey
	if len(s.points) == 0 && l.first.limit < l.limit {
		s.record(l.first)
	}
	s.upFirst = false
	s.record(point{l.limit, l.gauge.close().counted()})
	l.advance()
}
