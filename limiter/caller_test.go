package limiter_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

var errTest = errors.New("test")

// bubble runs a parallel test on a fake clock.
func bubble(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, test)
}

// pass moves the clock, and lets everything that was due happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A caller is a goroutine that acquires one lease.
type caller[T any] struct {
	limiter.Lease[T]
	err    error
	done   atomic.Bool // the lease and err are set
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// call returns once the new caller has its answer or is waiting.
func call[T any](t *testing.T, pool *limiter.Pool[T], req limiter.Request) *caller[T] {
	c := new(caller[T])
	c.ctx, c.cancel = context.WithCancelCause(t.Context())
	req.Cancel = c.cancel
	go func() {
		c.Lease, c.err = pool.AcquireWith(c.ctx, req)
		c.done.Store(true)
	}()
	synctest.Wait()
	return c
}

func (c *caller[T]) waiting() bool {
	synctest.Wait()
	return !c.done.Load()
}

func (c *caller[T]) granted() bool { return !c.waiting() && c.err == nil }

func (c *caller[T]) refusal() error {
	if c.waiting() {
		return nil
	}
	return c.err
}

// take acquires a lease that must be free.
func take[T any](t *testing.T, pool *limiter.Pool[T]) limiter.Lease[T] {
	t.Helper()
	lease, err := pool.TryAcquire(limiter.Request{})
	require.NoError(t, err)
	return lease
}

// takeAll acquires leases until none is free.
func takeAll[T any](pool *limiter.Pool[T], req limiter.Request) (leases []limiter.Lease[T]) {
	for {
		lease, err := pool.TryAcquire(req)
		if err != nil {
			return leases
		}
		leases = append(leases, lease)
	}
}

// servingOrder queues the requests at a pool of one slot, and returns their
// indexes in the order in which they get it. Those refused are left out.
func servingOrder[T any](t *testing.T, pool *limiter.Pool[T], reqs ...limiter.Request) (order []int) {
	t.Helper()
	lease := take(t, pool)
	var callers []*caller[T]
	for _, req := range reqs {
		callers = append(callers, call(t, pool, req))
		pass(time.Millisecond)
	}
	for {
		lease.Release()
		i := slices.IndexFunc(callers, func(c *caller[T]) bool { return c != nil && c.granted() })
		if i < 0 {
			return order
		}
		order, lease, callers[i] = append(order, i), callers[i].Lease, nil
	}
}
