package scaler

import "math"

const (
	// A worker is unequal if it is clearly slower than the rest by this factor.
	unequal = 1.2
	// compareFor is the mean number of answers from each worker after which a comparison begins anew.
	compareFor = 200
	// splitFor is the time after which unequal workers are tried as equals again.
	splitFor = 300
)

// A split gives each worker a limit of its own, once they prove unequal. Until
// then they share the pool's, which learns from all their answers at once, and
// finds a bottleneck that they have in common.
type split struct {
	remaining float64 // zero or less while the workers count as equal
	slowest   float64 // the latency of the slowest; infinite while one has more than its limit to work off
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
	for _, m := range members {
		w := m.share.compared
		due := ratio(w.busy*(all.successes-w.successes), all.busy-w.busy) // its answers, at the others' speed
		luck := confidence*math.Sqrt(max(pool.meter.uneven, square(evenest))*(due+fewest)) + w.inFlight()/4
		if w.inFlight() > changed && w.successes+luck < due/unequal {
			s.remaining = splitFor
		}
	}
	if !s.active() && all.successes < compareFor*float64(len(members)) {
		return
	}
	for _, m := range members {
		if s.active() && m.share.own == nil {
			m.share.own = pool.offshoot(round(max(m.share.compared.rate(), all.rate()/float64(len(members))) * pool.calm.latency))
		}
		m.share.compared = window{}
	}
}

// step moves each worker's own limit, and makes the pool's leave room for them all.
func (s *split) step(now look, members []member, pool *limitLaw) {
	sum, n := 0, float64(len(members))
	s.slowest = 0
	for _, m := range members {
		if m.share.own == nil {
			m.share.own = pool.offshoot(firstLimit)
		}
		own, mine := m.share.own, m.look
		mine.starved, mine.fixed, mine.ranked = now.starved, now.fixed, now.ranked
		mine.arrivals = max(0, mine.ended+(now.arrivals-now.ended)/n)
		before := own.limit
		if own.step(mine); own.limit != before {
			pool.reason = own.reason
		}
		sum += max(own.limit, m.running)
		if s.slowest = max(s.slowest, own.meter.latency); m.running > own.limit+1 {
			s.slowest = math.Inf(1)
		}
	}
	pool.limit = round(float64(sum))
	if s.remaining -= now.elapsed; len(members) < 2 || !s.active() {
		*s, pool.search, pool.home = split{}, search{}, pool.limit
		pool.meter.restart(0)
	}
}

// offshoot returns a law for one worker, which begins at limit.
func (l *limitLaw) offshoot(limit int) *limitLaw {
	own := newLimitLaw(l.maxDuration, true)
	own.single = true
	own.settle(max(limit, 2), Resized)
	own.meter.uneven, own.meter.answers = l.meter.uneven, min(l.meter.answers, mostAnswers)
	own.meter.restart(limit)
	return own
}
