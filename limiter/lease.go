package limiter

import "time"

// A Lease is the use of one slot. Copies of it are the same lease, and once it
// has ended, as with the zero Lease, its methods do nothing.
type Lease[T any] struct {
	// Value is the resource that the slot is on.
	Value T
	// Waited is how long the request stood in the queue.
	Waited time.Duration

	ticket *ticket[T]
	serial uint64
}

// An Outcome says what the work done under a lease tells about its resource.
type Outcome uint8

const (
	// Succeeded work counts as throughput, and its duration as service time.
	Succeeded Outcome = iota
	// Failed work counts as neither.
	Failed
	// Unmeasured work tells nothing: it never began, or the caller broke it off.
	Unmeasured
)

// A Result is how a lease ended. The zero value is plain success.
type Result struct {
	Outcome Outcome
	// Abandoned means that whoever wanted the work had given up on it, which
	// the Adaptive order takes for a sign of overload.
	Abandoned bool
	// Paused is the part of the lease that was spent waiting for something other
	// than the resource. It is not service time.
	Paused time.Duration
}

// Release ends the lease with success. A slot that has not had its minimum
// duration is held for the rest of it in the background, so Release waits for
// nothing but the hooks of a [Factory].
func (l Lease[T]) Release() { l.Finish(Result{}) }

// Finish is Release with a result.
func (l Lease[T]) Finish(result Result) {
	if l.ticket != nil && l.ticket.pool.stock != nil {
		l.ticket.pool.stock.finish(l, result)
		return
	}
	l.end(result)
}

func (l Lease[T]) end(result Result) {
	l.change(func(p *Pool[T], t *ticket[T], now time.Duration) {
		p.end(t, result, now)
		p.recycle(t)
	})
}

// Detach gives the slot back, as a success, while the work goes on. The lease
// must still be released: until then an abort reaches it, and a drain waits for it.
func (l Lease[T]) Detach() {
	l.change(func(p *Pool[T], t *ticket[T], now time.Duration) {
		if t.state != detached {
			event := Event[T]{Kind: Detached, Resource: t.resource, Took: now - t.started}
			t.tally(event.Took, Succeeded, now)
			p.free(t, now)
			p.emit(event)
		}
	})
}

// change calls f with the pool locked, unless the lease has ended.
func (l Lease[T]) change(f func(*Pool[T], *ticket[T], time.Duration)) {
	if l.ticket == nil {
		return
	}
	p := l.ticket.pool
	now := p.lock()
	defer p.unlock(now)
	if l.ticket.serial == l.serial {
		f(p, l.ticket, now)
	}
}
