package limiter

import (
	"slices"
	"time"
)

// An EventKind names what happened in a pool.
type EventKind uint8

// The kinds of [Event].
const (
	Queued   EventKind = iota // a request began to wait
	Refused                   // a request ended without a slot
	Acquired                  // a request got a slot
	Detached                  // a lease gave its slot back early
	Released                  // a lease ended
	Resized                   // a resource was added, resized or began to drain
)

// An Event is what a hook is told.
type Event[T any] struct {
	Kind EventKind
	// Resource is nil for Queued and Refused.
	Resource *Resource[T]
	// Waited is the time in the queue, for Acquired and Refused.
	Waited time.Duration
	// Err is the reason, for Refused.
	Err error
	// Took and Outcome describe the use of the slot, for Detached and
	// Released. The release of a lease that has no slot is Unmeasured.
	Took    time.Duration
	Outcome Outcome
}

// Hook has f called with every event from now on, in order, until remove is
// called. The pool is locked meanwhile: f must be quick, and must not use the
// pool, its leases or the methods of its resources.
func (p *Pool[T]) Hook(f func(Event[T])) (remove func()) {
	defer p.unlock(p.lockTimed(true))
	p.hooks = append(p.hooks, &f)
	return func() {
		defer p.unlock(p.lock())
		p.hooks = slices.DeleteFunc(p.hooks, func(hook *func(Event[T])) bool { return hook == &f })
	}
}

func (p *Pool[T]) emit(event Event[T]) {
	for _, hook := range p.hooks {
		(*hook)(event)
	}
}
