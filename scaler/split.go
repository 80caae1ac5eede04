package scaler

const (
	// compareAfter is the mean number of answers from each worker at which they are compared.
	compareAfter = 40
	// splitFor is the time after which unequal workers are tried as equals again.
	splitFor = 300
)

// A split gives each worker a limit of its own, once they prove unequal. Until
// then they share the pool's, which learns from all their answers at once, and
// finds a bottleneck that they have in common.
type split struct {
	remaining float64 // zero or less while the workers count as equal
}

// A share is what the law keeps for one worker.
type share struct {
	compared window
	own      *limitLaw // nil until the first split
}

// A member is a worker's look, with its share.
type member struct {
	look
	share *share
}

func (s *split) active() bool { return s != nil && s.remaining > 0 }

// compare splits the workers if, with an equal load, one is clearly slower than the rest.
func (s *split) compare(members []member, pool *limitLaw) {
	var all window
	for _, m := range members {
		m.share.compared.add(m.window)
		all.add(m.share.compared)
	}
	if all.successes < compareAfter*float64(len(members)) {
		return
	}
	for _, m := range members {
		w, rest := m.share.compared, m.share.compared
		rest.blend(-1, all)
		if !w.empty() && !rest.empty() && round(w.inFlight()) > 1 && w.slower(rest, changed) {
			s.remaining = splitFor
		}
	}
	for _, m := range members {
		if w := m.share.compared; s.active() && m.share.own == nil {
			m.share.own = pool.offshoot(round(w.rate() * pool.calm.latency()))
		} else if s.active() {
			m.share.own.gauge.restart(pool.latency)
		}
		m.share.compared = window{}
	}
}

// step moves each worker's own limit, and makes the pool's their sum.
func (s *split) step(now look, members []member, pool *limitLaw) {
	sum, n := 0, float64(len(members))
	for _, m := range members {
		if m.share.own == nil {
			m.share.own = pool.offshoot(firstLimit)
		}
		own, mine := m.share.own, m.look
		mine.starved, mine.refusals, mine.queued, mine.fixed = now.starved, now.refusals/n, now.queued/len(members), now.fixed
		mine.arrivals = max(0, mine.ended+(now.arrivals-now.ended)/n)
		before := own.limit
		if own.step(mine); own.limit != before {
			pool.reason = own.reason
		}
		sum += own.limit
	}
	pool.limit = round(float64(sum))
	if s.remaining -= now.elapsed; len(members) < 2 || !s.active() {
		s.remaining = 0
		pool.knee, pool.survey, pool.home = nil, nil, pool.limit
		pool.gauge.restart(pool.latency)
	}
}

// offshoot returns a law for one worker, which begins with a survey from limit.
func (l *limitLaw) offshoot(limit int) *limitLaw {
	own := newLimitLaw(l.maxDuration, true)
	own.first, own.calm, own.latency = point{limit / 2, l.calm}, l.calm, l.latency
	own.limit, own.home, own.survey = limit, limit, &survey{upFirst: true}
	own.gauge.restart(l.latency)
	return own
}
