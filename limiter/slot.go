package limiter

import "time"

// This file is the bookkeeping of a slot, from its grant to its return. The
// pool is locked throughout.

// grant gives t its gates and a slot on r.
func (p *Pool[T]) grant(t *ticket[T], r *Resource[T], now time.Duration) {
	p.gate.enter(now)
	t.Gate.enter(now)
	p.tenants.add(t.Tenant, 1)
	r.taken++
	if t.MinDuration > 0 {
		p.recent++
		p.after(t.MinDuration, func() { p.recent-- })
	}
	p.attach(t, r, now)
	p.setState(t, busy, now)
	if len(p.hooks) > 0 {
		p.emit(Event[T]{Kind: Acquired, Resource: r, Waited: now - t.arrived})
	}
}

// attach records that t uses r.
func (p *Pool[T]) attach(t *ticket[T], r *Resource[T], now time.Duration) {
	t.resource, t.value, t.started = r, r.Value, now
	if p.stock != nil {
		t.value, t.filled = p.stock.pop()
	}
	p.leases.pushBack(t)
	p.uses++
	r.leases++
	r.lastUse, r.promoted = p.uses, false
}

// setState keeps the learned limits' counts in step with t's state.
func (p *Pool[T]) setState(t *ticket[T], to state, now time.Duration) {
	change := 0
	if t.state == busy {
		change--
	}
	if to == busy {
		change++
	}
	if p.timed {
		t.clock(to, now)
	}
	p.learned.busy.level += change
	t.resource.learned.busy.level += change
	if to == idle && p.starved.level > 0 { // newcomers should not wait behind more of its kind
		p.queue.record(true)
	}
	t.state = to
	t.resource.rerank()
}

// free gives back t's gates and slot, each at once or when its minimum duration is over.
func (p *Pool[T]) free(t *ticket[T], now time.Duration) {
	r, tenant, age := t.resource, t.Tenant, now-t.started
	if g := t.Gate; g != nil && age < g.minDuration {
		p.after(g.minDuration-age, g.leave)
	} else {
		g.leave()
	}
	if age < t.MinDuration {
		p.held++
		p.after(t.MinDuration-age, func() {
			p.held--
			p.vacate(r, tenant)
			r.rerank()
		})
	} else {
		p.vacate(r, tenant)
	}
	p.setState(t, detached, now)
}

func (p *Pool[T]) vacate(r *Resource[T], tenant string) {
	r.taken--
	p.gate.leave()
	p.tenants.add(tenant, -1)
}

// end finishes t's lease.
func (p *Pool[T]) end(t *ticket[T], result Result, now time.Duration) {
	r := t.resource
	p.leases.remove(t)
	if t.flowing {
		t.flowing = false
		p.flowing--
	}
	p.uses++
	r.leases--
	r.lastUse, r.lastEnd = p.uses, now
	event := Event[T]{Kind: Released, Resource: r, Outcome: result.Outcome}
	if t.state == detached {
		event.Outcome = Unmeasured
		r.rerank()
	} else {
		event.Took = max(0, now-t.started-result.Paused)
		t.tally(event.Took, result.Outcome, now)
		p.free(t, now)
	}
	r.settle()
	p.queue.record(result.Abandoned)
	p.emit(event)
}

// after makes a change to the pool in d from now.
func (p *Pool[T]) after(d time.Duration, change func()) {
	time.AfterFunc(d, func() {
		defer p.unlock(p.lock())
		change()
	})
}
