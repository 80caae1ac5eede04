package limiter

import (
	"container/heap"
	"time"
)

// A Resource is a value in a pool, with slots to lend.
type Resource[T any] struct {
	// Value is what was added. It does not change.
	Value T

	rank
	pool     *Pool[T]
	slots    int
	taken    int // slots leased or held
	leases   int // detached ones too
	learned  learned
	lastUse  uint64
	lastEnd  time.Duration
	promoted bool
	drained  chan struct{} // nil until Drain
	settled  bool          // drained is closed
}

// Add puts value in the pool with a number of slots: one for exclusive use, or
// up to [Unlimited].
func (p *Pool[T]) Add(value T, slots int) *Resource[T] {
	now := p.lock()
	defer p.unlock(now)
	r := &Resource[T]{Value: value, pool: p, lastEnd: now}
	heap.Push(&p.resources, r)
	r.resize(slots)
	p.emit(Event[T]{Kind: Resized, Resource: r})
	return r
}

// Resize changes the number of slots. Leases over the new number run on. At zero
// the resource is passed over until it is resized again. After Drain it does nothing.
func (r *Resource[T]) Resize(slots int) {
	now := r.pool.lock()
	defer r.pool.unlock(now)
	if r.drained == nil {
		r.resize(slots)
		r.pool.emit(Event[T]{Kind: Resized, Resource: r})
	}
}

// Drain takes the resource out of the pool for good. The channel is closed when
// its last lease has ended.
func (r *Resource[T]) Drain() <-chan struct{} {
	now := r.pool.lock()
	defer r.pool.unlock(now)
	if r.drained == nil {
		r.resize(0)
		heap.Remove(&r.pool.resources, r.index)
		r.drained = make(chan struct{})
		r.settle()
		r.pool.emit(Event[T]{Kind: Resized, Resource: r})
	}
	return r.drained
}

// Promote makes the resource the first choice, however loaded, until its next
// lease: for trying one that is in doubt with whatever request comes next.
func (r *Resource[T]) Promote() {
	defer r.pool.unlock(r.pool.lock())
	r.promoted = true
	r.rerank()
}

func (r *Resource[T]) resize(slots int) {
	slots = min(max(slots, 0), Unlimited)
	r.pool.capacity += slots - r.slots
	r.slots = slots
	r.rerank()
}

// settle ends a drain that has nothing left to wait for.
func (r *Resource[T]) settle() {
	if r.drained != nil && r.leases == 0 && !r.settled {
		r.settled = true
		close(r.drained)
	}
}

func (r *Resource[T]) vacant() bool { return r.taken < r.slots && !r.learned.full() }

// rerank must follow every change to what before reads.
func (r *Resource[T]) rerank() {
	if r.drained == nil && len(r.pool.resources) > 1 {
		heap.Fix(&r.pool.resources, r.index)
	}
}

// before prefers the least loaded resource, and among equals the one used last,
// so that spare ones go idle.
//
//nolint:unused // called through a type parameter
func (r *Resource[T]) before(other *Resource[T]) bool {
	switch {
	case r.vacant() != other.vacant():
		return r.vacant()
	case (r.slots > 0) != (other.slots > 0):
		return r.slots > 0
	case r.promoted != other.promoted:
		return r.promoted
	case r.leases != other.leases:
		return r.leases < other.leases
	}
	return r.lastUse > other.lastUse
}
