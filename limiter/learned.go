package limiter

import "time"

// learned is a limit that counts busy leases only, with the figures to learn it from.
type learned struct {
	limit int // zero means none
	busy  integral
	work  Work
}

func (l *learned) full() bool { return l.limit > 0 && l.busy.level >= l.limit }

// Work totals the leases that have given up their slot.
type Work struct {
	// Ended counts them all, and Succeeded those that did so while busy.
	Ended, Succeeded uint64
	// Seconds sums the time that those took which ended while busy, whatever
	// their outcome, and Squares the squares of those times.
	Seconds, Squares float64
}

// tally adds the end of a slot's use to the totals of the pool and the resource.
func (p *Pool[T]) tally(event *Event[T]) {
	took := float64(event.Took) / float64(time.Second)
	for _, work := range [...]*Work{&p.learned.work, &event.Resource.learned.work} {
		work.Ended++
		if !event.Idle {
			work.Seconds += took
			work.Squares += took * took
			if event.Outcome == Succeeded {
				work.Succeeded++
			}
		}
	}
}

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

// Overbook grants slots to up to n waiters in spite of the learned limits: to
// the newest, if the order is [Adaptive]. It finds out whether a resource that
// has stopped answering is overloaded or only holds work that waits. The fixed
// limits still apply.
func (p *Pool[T]) Overbook(n int) {
	now := p.lock()
	defer p.unlock(now)
	overloaded := p.queue.overloaded
	p.queue.overloaded = true
	for ; n > 0 && p.recent < p.capacity && p.gate.open(now); n-- {
		t, r := p.queue.next(now, p.tenants), p.resources[0]
		if t == nil || r.taken >= r.slots {
			break
		}
		p.admit(t, r, now)
	}
	p.queue.overloaded = overloaded
}
