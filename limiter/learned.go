package limiter

import "time"

// learned is a limit that counts busy leases only.
type learned struct {
	limit int // zero means none
	busy  integral
}

func (l *learned) full() bool { return l.limit > 0 && l.busy.level >= l.limit }

// SetLearnedLimit caps the busy leases in the whole pool. Zero lifts the cap.
func (p *Pool[T]) SetLearnedLimit(limit int) {
	defer p.unlock(p.lock())
	p.learned.limit = limit
}

// SetLearnedLimit caps the busy leases on this resource. Zero lifts the cap.
func (r *Resource[T]) SetLearnedLimit(limit int) {
	defer r.pool.unlock(r.pool.lock())
	r.learned.limit = limit
	r.rerank()
}

// SetIdle says whether the lease has stopped loading its resource, as a stream
// does that has gone silent. An idle lease keeps its slot, but takes no room
// under a learned limit.
func (l Lease[T]) SetIdle(isIdle bool) {
	l.change(func(p *Pool[T], t *ticket[T], now time.Duration) {
		switch {
		case t.state == busy && isIdle:
			p.setState(t, idle, now)
		case t.state == idle && !isIdle:
			p.setState(t, busy, now)
		}
	})
}

// IdleOldest marks as idle up to n busy leases that are older than age, oldest
// first, and returns how many it marked. It keeps work that has stalled from
// filling a learned limit.
func (p *Pool[T]) IdleOldest(n int, age time.Duration) int {
	now := p.lock()
	defer p.unlock(now)
	marked := 0
	for t := range p.leases.all {
		if marked == n || now-t.started <= age {
			break
		}
		if t.state == busy {
			p.setState(t, idle, now)
			marked++
		}
	}
	return marked
}
