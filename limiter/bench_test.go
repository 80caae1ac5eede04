package limiter_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// gated has every limit switched on, and none within reach.
func gated() limiter.Options {
	return limiter.Options{Limit: 1e6, Rate: 1e12, TenantLimit: 1e6, MaxQueue: 1e6, QueueTimeout: time.Hour}
}

// cycle returns a function that acquires and releases.
func cycle[T any](tb testing.TB, pool *limiter.Pool[T]) func() {
	ctx := tb.Context()
	return func() {
		lease, err := pool.Acquire(ctx)
		if err != nil {
			tb.Error(err)
		}
		lease.Release()
	}
}

// queuedCycle is cycle at a pool of one slot, behind waiters that each pass the
// slot on and queue again.
func queuedCycle(tb testing.TB, waiters, tenants int) func() {
	pool := limiter.NewSlots(1, gated())
	first, err := pool.Acquire(tb.Context())
	require.NoError(tb, err)
	leases := make(chan limiter.Lease[struct{}], 1)
	var group sync.WaitGroup
	tb.Cleanup(group.Wait)
	for i := range waiters + 1 {
		req := limiter.Request{Tenant: strconv.Itoa(i % tenants)}
		group.Go(func() {
			for ctx := tb.Context(); ctx.Err() == nil; {
				if lease, err := pool.AcquireWith(ctx, req); err == nil {
					leases <- lease
				}
			}
		})
	}
	for pool.Stats().Queued <= waiters {
		runtime.Gosched()
	}
	return func() {
		first.Release()
		first = <-leases
	}
}

func lazyPool(tb testing.TB) *limiter.Pool[int] {
	pool, err := limiter.NewLazy(tb.Context(), limiter.Factory[int]{
		Create: func(context.Context) (int, error) { return 0, nil }, IdleTimeout: time.Hour,
	}, limiter.Options{})
	require.NoError(tb, err)
	tb.Cleanup(pool.Close)
	return pool
}

func TestSteadyUseDoesNotAllocate(t *testing.T) {
	full := limiter.NewSlots(0, limiter.Options{MaxQueue: limiter.NoQueue})
	ctx := t.Context()
	for name, f := range map[string]func(){
		"free":    cycle(t, limiter.NewSlots(1, gated())),
		"lazy":    cycle(t, lazyPool(t)),
		"queued":  queuedCycle(t, 8, 4),
		"refused": func() { _, _ = full.Acquire(ctx) },
	} {
		assert.Zero(t, testing.AllocsPerRun(1000, f), name)
	}
}

func loop(b *testing.B, f func()) {
	b.ReportAllocs()
	for b.Loop() {
		f()
	}
}

func BenchmarkFree(b *testing.B) {
	b.Run("plain", func(b *testing.B) { loop(b, cycle(b, limiter.NewSlots(1, limiter.Options{}))) })
	b.Run("gated", func(b *testing.B) { loop(b, cycle(b, limiter.NewSlots(1, gated()))) })
	b.Run("lazy", func(b *testing.B) { loop(b, cycle(b, lazyPool(b))) })
	b.Run("resources=200", func(b *testing.B) {
		pool := limiter.New[int](limiter.Options{})
		for i := range 200 {
			pool.Add(i, 1)
		}
		loop(b, cycle(b, pool))
	})
	b.Run("wrapped", func(b *testing.B) {
		f := limiter.Wrap(limiter.NewSlots(1, limiter.Options{}), func(_ context.Context, n int) (int, error) { return n, nil }, limiter.WrapOptions{})
		loop(b, func() { _, _ = f.Call(context.Background(), 0) })
	})
}

func BenchmarkContended(b *testing.B) {
	f := cycle(b, limiter.NewSlots(4, limiter.Options{}))
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			f()
		}
	})
}

func BenchmarkQueued(b *testing.B) {
	for _, size := range [][2]int{{10, 1}, {10_000, 1}, {10_000, 10_000}} {
		b.Run(fmt.Sprintf("waiters=%d/tenants=%d", size[0], size[1]), func(b *testing.B) { loop(b, queuedCycle(b, size[0], size[1])) })
	}
}
