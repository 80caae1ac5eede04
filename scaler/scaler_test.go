package scaler_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// asleep returns an empty pool whose scaler may go to zero, and the scaler's decisions.
func asleep(t *testing.T, opts limiter.Options) (*limiter.Pool[int], *scaler.Scaler[int], chan scaler.Decision) {
	pool, decisions := limiter.New[int](opts), make(chan scaler.Decision, 10)
	s := scaler.Start(t.Context(), pool, scaler.Options{MaxWorkers: 4, OnDecision: func(d scaler.Decision) { decisions <- d }})
	synctest.Wait()
	require.Empty(t, decisions)
	return pool, s, decisions
}

func ask(ctx context.Context, pool *limiter.Pool[int]) {
	go func() {
		lease, _ := pool.Acquire(ctx)
		lease.Release()
	}()
	synctest.Wait()
}

func TestARequestWakesAPoolAtZeroAtOnce(t *testing.T) {
	for _, maxQueue := range []int{0, limiter.NoQueue} {
		synctest.Test(t, func(t *testing.T) {
			pool, s, decisions := asleep(t, limiter.Options{MaxQueue: maxQueue})
			ask(t.Context(), pool)
			require.Len(t, decisions, 1)
			assert.Equal(t, scaler.Wake, (<-decisions).Reason)
			assert.Equal(t, 1, s.Snapshot().Target)
		})
	}
}

func TestARequestThatComesAsTheLastWorkerRetiresGetsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, s, decisions := asleep(t, limiter.Options{})
		ask(t.Context(), pool)
		<-pool.Add(0, 1).Drain()
		ask(t.Context(), pool)
		s.Retired(1)
		synctest.Wait()
		require.Len(t, decisions, 3)
		for _, want := range []scaler.Reason{scaler.Wake, scaler.Idle, scaler.Wake} {
			assert.Equal(t, want, (<-decisions).Reason)
		}
		assert.Equal(t, map[scaler.Reason]uint64{scaler.Wake: 2, scaler.Idle: 1}, s.Snapshot().Decisions)
		assert.Len(t, s.Snapshot().Recent, 3)
	})
}

// BenchmarkLease shows what a scaler adds to a request.
func BenchmarkLease(b *testing.B) {
	for _, name := range []string{"alone", "scaled"} {
		b.Run(name, func(b *testing.B) {
			pool := limiter.NewSlots(limiter.Unlimited, limiter.Options{})
			if name == "scaled" {
				scaler.Start(b.Context(), pool, scaler.Options{})
			}
			b.ReportAllocs()
			for b.Loop() {
				lease, _ := pool.Acquire(b.Context())
				lease.Release()
			}
		})
	}
}
