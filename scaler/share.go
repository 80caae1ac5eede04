package scaler

import "cmp"

const (
	// tolerance is how much slower than the others its load may make a worker.
	tolerance = 1.2
	// shareNoise is the error allowed in one worker's window. It has only a part of the answers.
	shareNoise = 0.15
)

// A share keeps one of several unequal workers from getting more than it can
// take, while the others still have room. The pool's limit bounds their sum, and
// so finds a bottleneck that they have in common.
type share struct {
	limit int // zero if it needs none
	gauge gauge

	latest   window
	cutFrom  window  // the window that called for the limit
	handicap float64 // how much slower than the others it is with no load, less 1
}

// pace is the worker's latest latency, with its handicap taken out.
func (s *share) pace() float64 { return max(s.latest.latency(), instant) / (1 + s.handicap) }

// balance moves each share, given its worker's look and the pool's limit.
func balance(shares []*share, looks []look, limit int) {
	var sum, weight float64
	for _, s := range shares {
		sum += s.latest.throughput() * s.pace()
		weight += s.latest.throughput()
	}
	for i, s := range shares {
		own := s.latest.throughput()
		if s.step(looks[i], ratio(sum-own*s.pace(), weight-own-tiny)); s.limit > limit || len(shares) == 1 {
			s.limit = 0
		}
	}
}

// step takes the worker's look, and the others' mean pace or zero.
func (s *share) step(now look, others float64) {
	s.gauge.take(now, cmp.Or(s.limit, most))
	if !s.gauge.ready() || !s.gauge.within(shareNoise) {
		return
	}
	w := s.gauge.close()
	if s.latest = w; others <= 0 {
		return
	}
	behind := max(0, w.latency()/others-1)
	switch {
	case s.limit == 1, s.limit > 0 && 2*w.inFlight() < s.cutFrom.inFlight() && loaded*w.latency() > s.cutFrom.latency():
		s.handicap = behind // less load has not made it quicker
	case behind < s.handicap/2:
		s.handicap = (s.handicap + behind) / 2
	}
	before := s.limit
	switch spare := tolerance * others / s.pace(); {
	case spare < 1/(1+w.noise()):
		if s.limit == 0 {
			s.cutFrom = w
		}
		s.limit = round(w.inFlight() * spare)
	case spare > 1+w.noise() && s.limit > 0:
		s.limit = max(s.limit+1, scale(s.limit, spare))
	}
	if s.limit != before {
		s.gauge.restart(w.latency())
	}
}
