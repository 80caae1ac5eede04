package limiter_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// startTimes makes n short calls one after another, and returns the millisecond at which each began.
func startTimes(t *testing.T, pool *limiter.Pool[struct{}], req limiter.Request, n int) (times []int64) {
	t.Helper()
	began := time.Now()
	for range n {
		lease, err := pool.AcquireWith(t.Context(), req)
		require.NoError(t, err)
		times = append(times, time.Since(began).Round(time.Millisecond).Milliseconds())
		lease.Finish(limiter.Result{Outcome: limiter.Failed})
	}
	return times
}

func TestPacing(t *testing.T) {
	t.Parallel()
	const s = time.Second
	for name, test := range map[string]struct {
		opts limiter.Options
		gate limiter.GateOptions
		req  limiter.Request
		want []int64
	}{
		"rate":                     {opts: limiter.Options{Rate: 3}, want: []int64{0, 333, 667, 1000}},
		"burst":                    {opts: limiter.Options{Rate: 10, Burst: 3}, want: []int64{0, 0, 0, 100, 200}},
		"very slow rate":           {opts: limiter.Options{Rate: 1.0 / 86400}, want: []int64{0, 86400_000}},
		"infinite rate":            {opts: limiter.Options{Rate: math.Inf(1)}, want: []int64{0, 0, 0}},
		"gate's rate":              {gate: limiter.GateOptions{Rate: 10}, want: []int64{0, 100, 200}},
		"two rates":                {opts: limiter.Options{Rate: 10}, gate: limiter.GateOptions{Rate: 4}, want: []int64{0, 250, 500}},
		"pool's minimum duration":  {opts: limiter.Options{MinDuration: s}, want: []int64{0, 0, 1000, 1000, 2000}},
		"with a cap":               {opts: limiter.Options{MinDuration: s, Limit: 1}, want: []int64{0, 1000, 2000}},
		"with a tenant's cap":      {opts: limiter.Options{MinDuration: s, TenantLimit: 1}, want: []int64{0, 1000, 2000}},
		"request's is the longer":  {opts: limiter.Options{MinDuration: s}, req: limiter.Request{MinDuration: 2 * s}, want: []int64{0, 0, 2000}},
		"request's is the shorter": {opts: limiter.Options{MinDuration: s}, req: limiter.Request{MinDuration: 1}, want: []int64{0, 0, 1000}},
		"gate's minimum duration":  {gate: limiter.GateOptions{Limit: 3, MinDuration: s}, want: []int64{0, 0, 0, 1000}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				pool := limiter.NewSlots(2, test.opts)
				test.req.Gate = pool.NewGate(test.gate)
				assert.Equal(t, test.want, startTimes(t, pool, test.req, len(test.want)))
			})
		})
	}
}

func TestWaitersThatLeaveOweNoTokens(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(100, limiter.Options{Rate: 1})
		take(t, pool)
		var waiters []*caller[struct{}]
		for range 10 {
			waiters = append(waiters, call(t, pool, limiter.Request{}))
		}
		for _, w := range waiters {
			w.cancel(nil)
		}
		assert.Equal(t, []int64{1000}, startTimes(t, pool, limiter.Request{}, 1))
	})
}

func TestLookingLateCostsARateNothing(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(limiter.Unlimited, limiter.Options{Rate: 5000})
		starts := len(takeAll(pool, limiter.Request{}))
		for range 1000 {
			pass(time.Millisecond) // as coarse as a real timer
			starts += len(takeAll(pool, limiter.Request{}))
		}
		assert.InDelta(t, 5000, starts, 1)

		pass(time.Second)
		assert.Len(t, takeAll(pool, limiter.Request{}), 1, "a pause earns no more than the burst")
	})
}

func TestAWaiterAtAClosedGateHoldsNothingAndBlocksNobody(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(2, limiter.Options{})
		export := limiter.Request{Priority: -1, Gate: pool.NewGate(limiter.GateOptions{Limit: 1})}
		running, blocked := call(t, pool, export), call(t, pool, export)
		assert.False(t, pool.Stats().Starved)

		first, second := take(t, pool), call(t, pool, limiter.Request{})
		first.Release()
		assert.True(t, second.granted())
		running.Release()
		assert.True(t, blocked.granted())
	})
}

func TestATenantAtItsCapBlocksNobodyAndIsToldSo(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(2, limiter.Options{TenantLimit: 1, MaxQueue: 2, QueueTimeout: time.Second})
		greedy := limiter.Request{Tenant: "greedy"}
		call(t, pool, greedy)
		capped := call(t, pool, greedy)
		assert.True(t, call(t, pool, limiter.Request{Tenant: "b"}).granted())
		uncapped := call(t, pool, limiter.Request{Tenant: "c"})

		err := call(t, pool, greedy).refusal()
		assert.ErrorIs(t, err, limiter.ErrQueueFull)
		assert.ErrorIs(t, err, limiter.ErrTenantLimit)
		pass(time.Second)
		assert.ErrorIs(t, capped.refusal(), limiter.ErrQueueTimeout)
		assert.ErrorIs(t, capped.refusal(), limiter.ErrTenantLimit)
		assert.Equal(t, limiter.ErrQueueTimeout, uncapped.refusal())
	})
}

func TestAMinimumDurationRunsFromTheGrant(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{MinDuration: time.Second})
		time.AfterFunc(700*time.Millisecond, take(t, pool).Release)
		lease, err := pool.Acquire(t.Context())
		require.NoError(t, err)
		assert.Equal(t, time.Second, lease.Waited)

		pass(time.Minute)
		lease.Release()
		take(t, pool)
	})
}

func TestAMinimumDurationOutlastsItsResource(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[struct{}](limiter.Options{MinDuration: time.Second})
		old := pool.Add(struct{}{}, 1)
		take(t, pool).Release()
		assert.True(t, closed(old.Drain()))
		pool.Add(struct{}{}, 1)
		assert.Equal(t, []int64{1000}, startTimes(t, pool, limiter.Request{}, 1))
	})
}

func TestAHeldSlotTakesNoRoomUnderALearnedLimit(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(3, limiter.Options{MinDuration: time.Second})
		pool.SetLearnedLimit(1)
		assert.Equal(t, []int64{0, 0, 0, 1000}, startTimes(t, pool, limiter.Request{}, 4))
	})
}

func TestOnlyTheWaitForAHeldSlotIsNoDemand(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{MinDuration: time.Hour})
		resource := pool.Add("a", 2)
		take(t, pool).Release()
		take(t, pool)
		call(t, pool, limiter.Request{})
		assert.False(t, pool.Stats().Starved)

		resource.SetLearnedLimit(1)
		resource.Resize(10)
		assert.True(t, pool.Stats().Starved, "at a learned limit")
		resource.Drain()
		assert.True(t, pool.Stats().Starved, "with no resource")
	})
}
