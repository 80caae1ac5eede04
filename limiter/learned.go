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
	// Company sums each of those times by the mean number of busy leases during it.
	Company float64
	// Wasted sums the time for which leases were busy before they turned out idle.
	Wasted float64
}

// counters returns the two learned limits that t counts against.
func (t *ticket[T]) counters() [2]*learned {
	return [...]*learned{&t.pool.learned, &t.resource.learned}
}

// clock brings the totals of time up to a change of t's state.
func (t *ticket[T]) clock(to state, now time.Duration) {
	for i, l := range t.counters() {
		if busy := l.busy.seconds(now); t.state == waiting {
			t.busyBefore[i] = busy
		} else if to == idle {
			l.work.Wasted += (now - t.changed).Seconds()
		}
	}
	t.changed = now
}

// tally adds the end of a slot's use to the totals of the pool and the resource.
func (t *ticket[T]) tally(took time.Duration, outcome Outcome, now time.Duration) {
	for i, l := range t.counters() {
		if l.work.Ended++; t.state == idle {
			continue
		}
		if outcome == Succeeded {
			l.work.Succeeded++
		}
		if took > 0 {
			seconds := float64(took) / float64(time.Second)
			l.work.Seconds += seconds
			l.work.Squares += seconds * seconds
			l.work.Company += (l.busy.seconds(now) - t.busyBefore[i]) * float64(took) / float64(now-t.started)
		}
	}
}

// SetLearnedLimit caps the busy leases in the whole pool. Zero lifts the cap.
func (p *Pool[T]) SetLearnedLimit(limit int) {
	defer p.unlock(p.lockTimed(true))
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

// SetFlowing says that the work has begun to give results, as a stream does long
// before it ends.
func (l Lease[T]) SetFlowing() {
	l.change(func(_ *Pool[T], t *ticket[T], _ time.Duration) {
		if !t.flowing {
			t.flowing = true
			t.pool.flowing++
		}
	})
}

// IdleOlder marks as idle the busy leases that are older than age. It keeps work
// that has stalled from filling a learned limit.
func (p *Pool[T]) IdleOlder(age time.Duration) {
	now := p.lockTimed(true)
	defer p.unlock(now)
	for t := range p.leases.all {
		if now-t.started <= age {
			break
		}
		if t.state == busy {
			p.setState(t, idle, now)
		}
	}
}

// Overbook grants a slot to one waiter in spite of the learned limits: to the
// newest, if the order is [Adaptive]. It finds out whether a resource that has
// stopped answering is overloaded or only holds work that waits. The fixed limits
// still apply.
func (p *Pool[T]) Overbook() {
	now := p.lock()
	defer p.unlock(now)
	if p.recent >= p.capacity || !p.gate.open(now) {
		return
	}
	overloaded := p.queue.overloaded
	p.queue.overloaded = true
	if t, r := p.queue.next(now, &p.tenants), p.resources[0]; t != nil && r.taken < r.slots {
		p.admit(t, r, now)
	}
	p.queue.overloaded = overloaded
}
