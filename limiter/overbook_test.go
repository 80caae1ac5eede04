package limiter_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

func TestWorkLeavesOutIdleLeasesAndCountsOnlySuccesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := limiter.NewSlots(4, limiter.Options{})
		for _, end := range []func(limiter.Lease[struct{}]){
			func(l limiter.Lease[struct{}]) { l.Finish(limiter.Result{Paused: time.Second}) },
			func(l limiter.Lease[struct{}]) { l.Finish(limiter.Result{Outcome: limiter.Failed}) },
			func(l limiter.Lease[struct{}]) { l.SetIdle(true) },
			func(l limiter.Lease[struct{}]) { l.Detach() },
		} {
			lease, err := pool.Acquire(t.Context())
			require.NoError(t, err)
			time.Sleep(2 * time.Second)
			end(lease)
			lease.Release()
		}
		want := limiter.Work{Ended: 4, Succeeded: 2, Seconds: 1 + 2 + 2, Squares: 1 + 4 + 4}
		assert.Equal(t, want, pool.Stats().Work)
		assert.Equal(t, want, pool.Resources()[0].Stats().Work)
	})
}

func TestOverbookPassesLearnedLimitsOnly(t *testing.T) {
	for order, want := range map[limiter.Order][]int{limiter.Adaptive: {0, 4, 3}, limiter.FIFO: {0, 1, 2}} {
		synctest.Test(t, func(t *testing.T) {
			pool, admitted := limiter.NewSlots(3, limiter.Options{Order: order}), make(chan int, 5)
			pool.SetLearnedLimit(1)
			for i := range 5 {
				go func() {
					if _, err := pool.Acquire(t.Context()); err == nil {
						admitted <- i
					}
				}()
				synctest.Wait()
			}
			for _, n := range []int{1, 10} {
				pool.Overbook(n)
				synctest.Wait()
			}
			require.Len(t, admitted, 3)
			assert.Equal(t, want, []int{<-admitted, <-admitted, <-admitted})
			assert.False(t, pool.Stats().NewestFirst)
		})
	}
}
