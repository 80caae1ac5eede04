package limiter

import (
	"context"
	"iter"
)

// Leases yields one lease after another, each as soon as the pool lends it. The
// loop's body must release them, and will often do so in a goroutine. The
// sequence ends after the first error of [Pool.Acquire].
func (p *Pool[T]) Leases(ctx context.Context) iter.Seq2[Lease[T], error] {
	return func(yield func(Lease[T], error) bool) {
		for {
			if lease, err := p.Acquire(ctx); !yield(lease, err) || err != nil {
				return
			}
		}
	}
}

// A Task is an item, with the lease under which to work on it.
type Task[T, E any] struct {
	Lease[T]
	Item E
}

// Each is [Pool.Leases] with one lease for each of items. It draws an item before
// it acquires, so a slow source holds no slot. The error that ends the sequence
// comes with the item that got no lease.
func Each[T, E any](ctx context.Context, pool *Pool[T], items iter.Seq[E]) iter.Seq2[Task[T, E], error] {
	return func(yield func(Task[T, E], error) bool) {
		for item := range items {
			if lease, err := pool.Acquire(ctx); !yield(Task[T, E]{lease, item}, err) || err != nil {
				return
			}
		}
	}
}
