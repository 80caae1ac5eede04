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
		pool.Stats()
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
		want := limiter.Work{Ended: 4, Succeeded: 2, Seconds: 1 + 2 + 2, Squares: 1 + 4 + 4, Company: 1 + 2 + 2, Wasted: 2}
		assert.Equal(t, want, pool.Stats().Work)
		assert.Equal(t, want, pool.Resources()[0].Stats().Work)
	})
}

func TestOverbookingPassesLearnedLimitsButNoFixedOne(t *testing.T) {
	t.Parallel()
	for name, newPool := range map[string]func() *limiter.Pool[struct{}]{
		"slots":        func() *limiter.Pool[struct{}] { return limiter.NewSlots(3, limiter.Options{}) },
		"pool's cap":   func() *limiter.Pool[struct{}] { return limiter.NewSlots(9, limiter.Options{Limit: 3}) },
		"tenant's cap": func() *limiter.Pool[struct{}] { return limiter.NewSlots(9, limiter.Options{TenantLimit: 3}) },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				pool := newPool()
				pool.SetLearnedLimit(1)
				var newest *caller[struct{}]
				for range 6 {
					newest = call(t, pool, limiter.Request{})
				}
				pool.Overbook()
				assert.True(t, newest.granted())
				for range 5 {
					pool.Overbook()
				}
				assert.Equal(t, 3, pool.Stats().Leases)
				assert.False(t, pool.Stats().NewestFirst)
			})
		})
	}
}

func TestWorkRecordsTheCompanyOfEachLeaseAndTheTimeThatIdleOnesWasted(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(4, limiter.Options{})
		pool.Stats()
		work, poll := take(t, pool), take(t, pool)
		poll.SetFlowing()
		poll.SetFlowing()
		assert.Equal(t, 1, pool.Stats().Flowing)
		pass(3 * time.Second)
		poll.SetIdle(true)
		pass(time.Second)
		work.Release()
		poll.Release()
		assert.Equal(t, limiter.Work{Ended: 2, Succeeded: 1, Seconds: 4, Squares: 16, Company: 2*3 + 1, Wasted: 3}, pool.Stats().Work)
		assert.Zero(t, pool.Stats().Flowing)
	})
}
