package limiter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// Background as Request.Priority is for work that can wait. It goes after all
// else, oldest first, takes no room under Options.MaxQueue and never times out.
// The caller must bound the number of such waiters.
const Background = math.MaxInt

// A Request says how a caller wants to be admitted. The zero value is an
// ordinary request.
type Request struct {
	// Priority ranks waiters before all else: lower goes first. The queue's cost
	// grows with the number of levels in use, so keep to a few.
	Priority int
	// Tenant names whom the request is for. Tenants of one priority take turns.
	Tenant string
	// Gate is a further gate to pass, from the same pool's NewGate.
	Gate *Gate
	// MinDuration raises the pool's Options.MinDuration for this request.
	MinDuration time.Duration
	// Waited is the time that a request which comes back has already spent. It
	// counts against the queue timeout, and makes this the oldest waiter.
	Waited time.Duration
	// Cancel is how Pool.Abort reaches the holder of the lease. It is called with
	// the pool locked, so never once the lease has ended, and must not use the pool.
	Cancel context.CancelCauseFunc
	// OnWait is called on the caller's goroutine if the request has to wait, for
	// preparations that would be wasted on one that does not.
	OnWait func()
}

// Acquire is [Pool.AcquireWith] for an ordinary request.
func (p *Pool[T]) Acquire(ctx context.Context) (Lease[T], error) {
	return p.AcquireWith(ctx, Request{})
}

// AcquireWith takes a slot, waiting in the queue if it must. It fails with
// [ErrQueueFull], [ErrQueueTimeout], [ErrClosed], an abort's cause, ctx's cause
// or the error of a [Factory], and then holds nothing. In steady use it does not
// allocate, but for the timers of a minimum duration.
func (p *Pool[T]) AcquireWith(ctx context.Context, req Request) (Lease[T], error) {
	if p.stock != nil {
		return p.stock.acquire(ctx, req)
	}
	return p.acquire(ctx, req)
}

// TryAcquire takes a slot if it can without queueing, and else returns [ErrBusy].
// A try that fails is no arrival and no refusal, so AcquireWith may follow it.
func (p *Pool[T]) TryAcquire(req Request) (Lease[T], error) {
	return p.stock.supply(p.try(req))
}

// Borrow returns a lease that takes no slot and passes no gate, as if it had
// been detached: for the rare call, such as a health check, that must get through
// a full pool. It returns [ErrBusy] if no resource has any slots. For cancel,
// which may be nil, see Request.Cancel.
func (p *Pool[T]) Borrow(cancel context.CancelCauseFunc) (Lease[T], error) {
	return p.stock.supply(p.borrow(cancel))
}

func (p *Pool[T]) acquire(ctx context.Context, req Request) (Lease[T], error) {
	if ctx.Err() != nil {
		return Lease[T]{}, context.Cause(ctx)
	}
	now := p.lockTimed(req.MinDuration > 0)
	t := p.arrive(req, now)
	p.count(t)
	if t.state == waiting {
		p.enqueue(t, now)
	}
	switch t.state {
	case waiting:
		timed := p.timed
		p.unlock(now)
		return p.wait(ctx, t, timed)
	case refused:
		return Lease[T]{}, p.dismiss(t, now)
	}
	p.unlock(now)
	return t.lease(), nil
}

// dismiss unlocks the pool, and returns the reason why t was refused.
func (p *Pool[T]) dismiss(t *ticket[T], now time.Duration) error {
	err := t.err
	p.recycle(t)
	p.unlock(now)
	return err
}

func (p *Pool[T]) try(req Request) (Lease[T], error) {
	now := p.lockTimed(req.MinDuration > 0)
	defer p.unlock(now)
	t := p.arrive(req, now)
	if t.state == waiting {
		p.recycle(t)
		return Lease[T]{}, cmp.Or(p.closed, ErrBusy)
	}
	p.count(t)
	return t.lease(), nil
}

func (p *Pool[T]) borrow(cancel context.CancelCauseFunc) (Lease[T], error) {
	now := p.lock()
	defer p.unlock(now)
	if p.capacity == 0 || p.closed != nil {
		return Lease[T]{}, cmp.Or(p.closed, ErrBusy)
	}
	t := p.newTicket(Request{Cancel: cancel}, now)
	t.state = detached
	p.attach(t, p.resources[0], now)
	t.resource.rerank()
	return t.lease(), nil
}

// arrive returns a ticket for req, granted already if nothing stands in its way.
func (p *Pool[T]) arrive(req Request, now time.Duration) *ticket[T] {
	if p.queue.len > 0 && p.vacancy() != nil {
		p.dispatch(now) // a rate's token may be due before its timer has fired, and is the waiters'
	}
	t := p.newTicket(req, now)
	if r := p.vacancy(); r != nil && p.gate.open(now) && req.Gate.open(now) && p.tenants.open(req.Tenant) {
		p.grant(t, r, now)
	}
	return t
}

// count adds t to the arrivals, unless it has been here before.
func (p *Pool[T]) count(t *ticket[T]) {
	if t.Waited == 0 {
		p.arrivals++
	}
}

// enqueue puts t in the queue or refuses it. It may refuse another in its stead.
func (p *Pool[T]) enqueue(t *ticket[T], now time.Duration) {
	if p.opts.MaxQueue < 0 && t.Priority != Background || p.closed != nil {
		p.refuse(t, cmp.Or(p.closed, ErrQueueFull), now)
		return
	}
	p.queue.push(t)
	if p.opts.MaxQueue > 0 && p.queue.len-p.queue.background > p.opts.MaxQueue {
		last := p.queue.last()
		if last == t { // it has not begun to wait, and needs no waking
			p.queue.remove(t)
			p.refuse(t, ErrQueueFull, now)
			return
		}
		p.evict(last, ErrQueueFull, now)
	}
	p.watch(t, now)
	p.emit(Event[T]{Kind: Queued})
}

// wait blocks until t is granted or refused. A waiter that is granted needs no lock.
func (p *Pool[T]) wait(ctx context.Context, t *ticket[T], timed bool) (Lease[T], error) {
	var began time.Duration
	if !timed {
		began = time.Since(p.made)
	}
	if t.OnWait != nil {
		t.OnWait()
	}
	select {
	case <-t.ready:
	case <-ctx.Done():
		p.withdraw(t, context.Cause(ctx))
	}

	switch {
	case t.err != nil:
		return Lease[T]{}, p.dismiss(t, p.lock())
	case ctx.Err() != nil: // granted just as the caller left
		t.lease().Finish(Result{Outcome: Unmeasured, Abandoned: true})
		return Lease[T]{}, context.Cause(ctx)
	}
	t.waited = t.started - t.arrived
	if !timed {
		t.waited = t.Waited + time.Since(p.made) - began
	}
	return t.lease(), nil
}

// withdraw refuses t with err, unless it has its answer already.
func (p *Pool[T]) withdraw(t *ticket[T], err error) {
	now := p.lock()
	if t.state == waiting {
		p.evict(t, err, now)
	}
	p.unlock(now)
	<-t.ready
}

// admit takes a waiter out of the queue and wakes it with a slot on r.
func (p *Pool[T]) admit(t *ticket[T], r *Resource[T], now time.Duration) {
	p.queue.serve(t, now)
	p.unwatch(t)
	p.grant(t, r, now)
	t.alsoWoken, p.woken = p.woken, t
}

// evict takes a waiter out of the queue and wakes it with err.
func (p *Pool[T]) evict(t *ticket[T], err error, now time.Duration) {
	p.queue.remove(t)
	p.unwatch(t)
	p.refuse(t, err, now)
	t.alsoWoken, p.woken = p.woken, t
}

func (p *Pool[T]) refuse(t *ticket[T], err error, now time.Duration) {
	if !p.tenants.open(t.Tenant) && (errors.Is(err, ErrQueueFull) || errors.Is(err, ErrQueueTimeout)) {
		err = fmt.Errorf("%w: %w", err, ErrTenantLimit)
	}
	t.state, t.err = refused, err
	p.refusals++
	p.queue.record(t.Priority != Background)
	p.emit(Event[T]{Kind: Refused, Waited: now - t.arrived, Err: err})
}
