package limiter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/limiter"
)

func TestTheLeastLoadedResourceIsLentAndAmongEqualsTheLastUsed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		for _, name := range []string{"a", "b", "c"} {
			pool.Add(name, 5)
		}
		x, y, z := take(t, pool), take(t, pool), take(t, pool)
		assert.ElementsMatch(t, []string{"a", "b", "c"}, []string{x.Value, y.Value, z.Value})
		x.Release()
		z.Release()
		y.Release()
		for range 3 {
			lease := take(t, pool)
			assert.Equal(t, y.Value, lease.Value)
			lease.Release()
		}
	})
}

func TestResourcesAddedLateShareTheBacklog(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		pool.Add("a", 2)
		var callers []*caller[string]
		for range 10 {
			callers = append(callers, call(t, pool, limiter.Request{}))
		}
		pool.Add("b", 2)
		pool.Add("c", 2)
		var served []string
		for _, c := range callers {
			if c.granted() {
				served = append(served, c.Value)
			}
		}
		assert.Equal(t, []string{"a", "a", "b", "b", "c", "c"}, served)
	})
}

func TestResizeLetsLeasesRunOn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		resource := pool.Add("a", 2)
		first, second, waiter := take(t, pool), take(t, pool), call(t, pool, limiter.Request{})
		resource.Resize(1)
		first.Release()
		assert.True(t, waiter.waiting())
		resource.Resize(0)
		second.Release()
		assert.True(t, waiter.waiting())
		resource.Resize(1)
		assert.True(t, waiter.granted())
	})
}

func TestADrainIsForGoodAndEndsWithTheLastLease(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		resource := pool.Add("a", 2)
		lease := take(t, pool)
		drained := resource.Drain()
		resource.Resize(5)
		assert.Empty(t, takeAll(pool, limiter.Request{}))
		assert.False(t, closed(drained))
		lease.Release()
		assert.True(t, closed(drained))
		assert.True(t, closed(resource.Drain()))
	})
}

func TestALearnedLimitCountsBusyLeasesOnly(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(3, limiter.Options{})
		pool.SetLearnedLimit(1)
		stream, waiter := take(t, pool), call(t, pool, limiter.Request{})
		assert.True(t, waiter.waiting())
		stream.SetIdle(true)
		assert.True(t, waiter.granted())

		stream.SetIdle(false)
		waiter.Release()
		assert.Empty(t, takeAll(pool, limiter.Request{}))

		pass(time.Second)
		pool.IdleOlder(time.Minute)
		assert.Equal(t, 1, pool.Stats().Busy)
		pool.IdleOlder(time.Millisecond)
		assert.Zero(t, pool.Stats().Busy)
		pool.SetLearnedLimit(0)
		assert.Len(t, takeAll(pool, limiter.Request{}), 2, "an idle lease keeps its slot")
	})
}

func TestEachResourceMayHaveALearnedLimit(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		small, large := pool.Add("small", limiter.Unlimited), pool.Add("large", limiter.Unlimited)
		small.SetLearnedLimit(1)
		large.SetLearnedLimit(4)
		assert.Len(t, takeAll(pool, limiter.Request{}), 5)
		assert.Equal(t, 1, small.Stats().Leases)
		assert.Equal(t, 5, pool.Stats().Limit)
	})
}

func TestAPromotedResourceGetsOneLeaseOutOfTurn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		loaded := pool.Add("loaded", 5)
		take(t, pool)
		pool.Add("free", 5)
		loaded.Promote()
		assert.Equal(t, "loaded", take(t, pool).Value)
		assert.Equal(t, "free", take(t, pool).Value)
	})
}
