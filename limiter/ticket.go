package limiter

import "time"

type state uint8

const (
	waiting  state = iota
	refused        // err says why
	busy           // has a slot, and counts against learned limits
	idle           // has a slot, but does not count against learned limits
	detached       // uses a resource without a slot
)

// A ticket is one request from its arrival to its end. Tickets are reused, so
// that acquiring does not allocate.
type ticket[T any] struct {
	Request
	// A ticket is in a lane while it waits, and then in the pool's leases.
	link[*ticket[T]] //nolint:unused // reached through a type parameter

	pool       *Pool[T]
	serial     uint64 // rises at each reuse, which voids the leases of earlier ones
	state      state
	err        error
	arrived    time.Duration
	started    time.Duration
	changed    time.Duration // of its state
	busyBefore [2]float64    // the counters' busy seconds at its start
	waited     time.Duration
	lane       *lane[T]
	resource   *Resource[T]
	value      T
	flowing    bool
	filled     bool // in a lazy pool, value is set

	ready     chan struct{} // gets one value when a waiter is granted or refused
	alsoWoken *ticket[T]    // the next in Pool.woken
	timeout   timeout[T]
}

func (p *Pool[T]) newTicket(req Request, now time.Duration) *ticket[T] {
	t := p.spare.get()
	if t.pool == nil {
		t.pool, t.ready = p, make(chan struct{}, 1)
	}
	t.Request, t.state, t.arrived, t.waited = req, waiting, now-req.Waited, req.Waited
	t.MinDuration = max(req.MinDuration, p.opts.MinDuration)
	return t
}

func (p *Pool[T]) recycle(t *ticket[T]) {
	t.serial++
	var none T
	t.Request, t.resource, t.value, t.err = Request{}, nil, none, nil
	p.spare.put(t)
}

func (t *ticket[T]) lease() Lease[T] {
	return Lease[T]{Value: t.value, Waited: t.waited, ticket: t, serial: t.serial}
}
