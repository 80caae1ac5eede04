package limiter_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

func TestAWaiterGetsTheSlotThatIsReleased(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		waits := 0
		req := limiter.Request{OnWait: func() { waits++ }}
		first, second := call(t, pool, req), call(t, pool, req)
		assert.Equal(t, 1, waits)

		pass(time.Second)
		assert.True(t, second.waiting())
		first.Release()
		assert.True(t, second.granted())
		assert.Zero(t, first.Waited)
		assert.Equal(t, time.Second, second.Waited)
	})
}

func TestALeaseThatHasEndedCannotTouchItsSuccessor(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		ended := take(t, pool)
		ended.Release()
		take(t, pool)
		for _, lease := range []limiter.Lease[struct{}]{ended, {}} {
			lease.Release()
			lease.Detach()
			lease.SetIdle(true)
		}
		assert.Equal(t, 1, pool.Stats().Busy)
		assert.Empty(t, takeAll(pool, limiter.Request{}))
	})
}

func TestATryThatFailsLeavesNoTrace(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		take(t, pool)
		before := pool.Stats()
		_, err := pool.TryAcquire(limiter.Request{})
		assert.ErrorIs(t, err, limiter.ErrBusy)
		assert.Equal(t, before, pool.Stats())
	})
}

func TestACallerThatLeavesHoldsNothing(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		lease := take(t, pool)
		waiter := call(t, pool, limiter.Request{})
		waiter.cancel(errTest)
		assert.ErrorIs(t, waiter.refusal(), errTest, "while it waits")

		ctx, cancel := context.WithCancelCause(t.Context())
		_, err := pool.AcquireWith(ctx, limiter.Request{OnWait: func() {
			lease.Release()
			cancel(errTest)
		}})
		assert.ErrorIs(t, err, errTest, "just as it is granted")

		_, err = pool.Acquire(ctx)
		assert.ErrorIs(t, err, errTest, "before it asks")
		assert.Len(t, takeAll(pool, limiter.Request{}), 1)
	})
}

func TestADetachedLeaseFreesItsSlotAndIsStillWaitedFor(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		resource := pool.Add("a", 1)
		lease := take(t, pool)
		lease.Detach()
		lease.Detach()
		others := takeAll(pool, limiter.Request{})
		require.Len(t, others, 1)
		others[0].Release()

		drained := resource.Drain()
		assert.False(t, closed(drained))
		lease.Release()
		assert.True(t, closed(drained))
	})
}

func TestBorrowGetsThroughAFullPool(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{Limit: 1})
		pool.Add("paused", 0)
		_, err := pool.Borrow(nil)
		assert.ErrorIs(t, err, limiter.ErrBusy)

		pool.Add("a", 1)
		take(t, pool)
		waiter := call(t, pool, limiter.Request{})
		borrowed, err := pool.Borrow(nil)
		require.NoError(t, err)
		assert.Equal(t, "a", borrowed.Value)
		borrowed.Release()
		assert.True(t, waiter.waiting(), "it had no slot to give back")
	})
}

func TestAbort(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		running, waiter := call(t, pool, limiter.Request{}), call(t, pool, limiter.Request{})
		pool.AbortWaiters(nil)
		assert.ErrorIs(t, waiter.refusal(), limiter.ErrAborted)
		assert.NoError(t, running.ctx.Err())

		waiter = call(t, pool, limiter.Request{})
		pool.Abort(errTest)
		assert.ErrorIs(t, waiter.refusal(), errTest)
		assert.ErrorIs(t, context.Cause(running.ctx), errTest)

		waiter = call(t, pool, limiter.Request{})
		assert.True(t, waiter.waiting(), "aborted work keeps its slot")
		running.Release()
		assert.True(t, waiter.granted())
	})
}

func TestCloseRefusesWaitersAndNewcomers(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		running, waiter := call(t, pool, limiter.Request{}), call(t, pool, limiter.Request{})
		pool.Close()
		assert.ErrorIs(t, waiter.refusal(), limiter.ErrClosed)
		assert.NoError(t, running.ctx.Err())
		running.Release()

		_, err := pool.Acquire(t.Context())
		assert.ErrorIs(t, err, limiter.ErrClosed)
		_, err = pool.TryAcquire(limiter.Request{})
		assert.ErrorIs(t, err, limiter.ErrClosed)
		_, err = pool.Borrow(nil)
		assert.ErrorIs(t, err, limiter.ErrClosed)
	})
}

func TestWaitOutlastsLeasesAndHeldSlots(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{MinDuration: 3 * time.Second})
		began := time.Now()
		time.AfterFunc(2*time.Second, take(t, pool).Release)

		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errTest)
		defer cancel()
		assert.ErrorIs(t, pool.Wait(ctx), errTest)
		assert.NoError(t, pool.Wait(t.Context()))
		assert.Equal(t, 3*time.Second, time.Since(began))
		assert.NoError(t, pool.Wait(ctx), "an empty pool outranks an ended context")
	})
}

func TestHooksSeeEachStepUntilRemoved(t *testing.T) {
	bubble(t, func(t *testing.T) {
		type event = limiter.Event[string]
		const s = time.Second
		pool := limiter.New[string](limiter.Options{MaxQueue: 1, Order: limiter.FIFO})
		var events []event
		remove := pool.Hook(func(e event) { events = append(events, e) })

		r := pool.Add("a", 1)
		first := take(t, pool)
		second := call(t, pool, limiter.Request{})
		call(t, pool, limiter.Request{})
		pass(3 * s)
		first.Finish(limiter.Result{Outcome: limiter.Failed, Paused: s})
		pass(s)
		second.Detach()
		second.Release()
		remove()
		take(t, pool)

		assert.Equal(t, []event{
			{Kind: limiter.Resized, Resource: r},
			{Kind: limiter.Acquired, Resource: r},
			{Kind: limiter.Queued},
			{Kind: limiter.Refused, Err: limiter.ErrQueueFull},
			{Kind: limiter.Released, Resource: r, Took: 2 * s, Outcome: limiter.Failed},
			{Kind: limiter.Acquired, Resource: r, Waited: 3 * s},
			{Kind: limiter.Detached, Resource: r, Took: s},
			{Kind: limiter.Released, Resource: r, Outcome: limiter.Unmeasured},
		}, events)
	})
}

func TestStatsAddUpOverTime(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		resource := pool.Add("a", 2)
		pool.Stats()
		first := take(t, pool)
		pass(time.Second)
		second, waiter := take(t, pool), call(t, pool, limiter.Request{})
		pass(2 * time.Second)

		stats := pool.Stats()
		assert.Equal(t, []int{1, 2, 2, 2, 1}, []int{stats.Resources, stats.Limit, stats.Leases, stats.Busy, stats.Queued})
		assert.EqualValues(t, 3, stats.Arrivals)
		assert.Equal(t, 3*time.Second, stats.Oldest)
		assert.Equal(t, 5.0, stats.BusySeconds)
		assert.Equal(t, 2.0, stats.StarvedSeconds)

		waiter.cancel(nil)
		first.Release()
		second.Release()
		pass(time.Minute)
		assert.Equal(t, time.Minute, resource.Stats().Unused)
	})
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
