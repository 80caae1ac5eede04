package limiter_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

func TestLeasesEndsWithItsFirstError(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var errs []error
		for _, err := range limiter.NewSlots(2, limiter.Options{QueueTimeout: time.Second}).Leases(t.Context()) {
			errs = append(errs, err)
		}
		assert.Equal(t, []error{nil, nil, limiter.ErrQueueTimeout}, errs)
	})
}

func TestLeavingALoopAcquiresNoMore(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(5, limiter.Options{})
		for _, err := range pool.Leases(t.Context()) {
			assert.NoError(t, err)
			break
		}
		for _, err := range limiter.Each(t.Context(), pool, slices.Values([]int{1, 2})) {
			assert.NoError(t, err)
			break
		}
		assert.Equal(t, 2, pool.Stats().Leases)
	})
}

func TestEachHoldsNoSlotForASlowSourceAndLosesNoItem(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		source := func(yield func(int) bool) {
			for i := 0; assert.Zero(t, pool.Stats().Leases) && yield(i); i++ {
				if i == 1 {
					pool.Close()
				}
			}
		}
		results := map[int]error{}
		for task, err := range limiter.Each(t.Context(), pool, source) {
			results[task.Item] = err
			task.Release()
		}
		require.Equal(t, map[int]error{0: nil, 1: nil, 2: limiter.ErrClosed}, results)
	})
}
