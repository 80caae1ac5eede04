package main

import (
	"context"

	"github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/jackc/puddle/v2"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/limiter"
)

// A user takes a slot, does work and gives the slot back.
type user func(ctx context.Context, work func()) error

// A library is used by its cheapest call that waits and can be cancelled.
type library struct {
	title string
	open  func(ctx context.Context, slots int) (user, error)
}

func libraries() []library {
	return []library{
		{"NewSlots", func(_ context.Context, slots int) (user, error) {
			return leasing(limiter.NewSlots(slots, limiter.Options{})), nil
		}},
		{"x/sync/semaphore", openSemaphore},
		{"failsafe-go bulkhead", openBulkhead},
		{"NewLazy", func(ctx context.Context, slots int) (user, error) {
			pool, err := limiter.NewLazy(ctx, limiter.Factory[int]{Create: create, Max: slots}, limiter.Options{})
			return leasing(pool), err
		}},
		{"puddle", openPuddle},
	}
}

func create(context.Context) (int, error) { return 0, nil }

func leasing[T any](pool *limiter.Pool[T]) user {
	return func(ctx context.Context, work func()) error {
		lease, err := pool.Acquire(ctx)
		if err == nil {
			work()
			lease.Release()
		}
		return err
	}
}

func openSemaphore(_ context.Context, slots int) (user, error) {
	s := semaphore.NewWeighted(int64(slots))
	return func(ctx context.Context, work func()) error {
		err := s.Acquire(ctx, 1)
		if err == nil {
			work()
			s.Release(1)
		}
		return err
	}, nil
}

func openBulkhead(_ context.Context, slots int) (user, error) {
	b := bulkhead.New[struct{}](uint(slots))
	return func(ctx context.Context, work func()) error {
		err := b.AcquirePermit(ctx)
		if err == nil {
			work()
			b.ReleasePermit()
		}
		return err
	}, nil
}

func openPuddle(_ context.Context, slots int) (user, error) {
	pool, err := puddle.NewPool(&puddle.Config[int]{Constructor: create, Destructor: func(int) {}, MaxSize: int32(slots)})
	return func(ctx context.Context, work func()) error {
		resource, err := pool.Acquire(ctx)
		if err == nil {
			work()
			resource.Release()
		}
		return err
	}, err
}
