package scaler

import "cmp"

// tolerance is how much more one worker may be slowed by its load than the others are.
const tolerance = 1.25

// A share keeps one of several unequal workers from getting more than it can
// take, while the others still have room. The pool's limit bounds their sum, and
// so finds a bottleneck that they have in common.
type share struct {
	limit int // zero if it needs none
	gauge gauge

	calm    float64 // its latency with no load
	stretch float64 // its latest latency over calm
	weight  float64 // its latest throughput
}

// balance moves each share, given its worker's look.
func balance(shares []*share, looks []look, pool *limitLaw) {
	var stretch, weight float64
	for _, s := range shares {
		stretch += s.weight * s.stretch
		weight += s.weight
	}
	for i, s := range shares {
		if len(shares) == 1 {
			s.limit = 0
		} else if !pool.first.empty() {
			s.step(looks[i], ratio(stretch-s.weight*s.stretch, weight-s.weight), pool)
		}
	}
}

func (s *share) step(now look, othersStretch float64, pool *limitLaw) {
	s.gauge.take(now, cmp.Or(s.limit, most))
	if !s.gauge.ready() || !s.gauge.within(crude) {
		return
	}
	w := s.gauge.close()
	latency := max(w.latency(), instant)
	switch {
	case s.calm == 0:
		s.calm = min(latency, max(pool.calm.latency(), instant))
	case w.inFlight() < loaded || latency < s.calm:
		s.calm += (latency - s.calm) / 2
	}
	if s.stretch, s.weight = latency/s.calm, w.throughput(); othersStretch == 0 {
		return
	}
	before := s.limit
	switch spare := tolerance * max(1, othersStretch) / s.stretch; {
	case spare < 1/(1+w.noise()):
		s.limit = round(w.inFlight() * spare)
	case spare > 1+w.noise() && s.limit > 0:
		if s.limit = max(s.limit+1, scale(s.limit, spare)); s.limit > pool.limit {
			s.limit = 0
		}
	}
	if s.limit != before {
		s.gauge.restart(latency)
	}
}
