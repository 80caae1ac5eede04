package limiter_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

func sleep(ctx context.Context, d time.Duration) (struct{}, error) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return struct{}{}, context.Cause(ctx)
}

// goCall returns once the call is blocked or has returned.
func goCall(t *testing.T, f *limiter.Func[time.Duration, struct{}], d time.Duration) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := f.Call(t.Context(), d)
		result <- err
	}()
	pass(0)
	return result
}

func TestAWrappedFunctionReleasesWithItsOutcome(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.New[string](limiter.Options{})
		pool.Add("resource", 1)
		var outcomes []limiter.Outcome
		pool.Hook(func(e limiter.Event[string]) {
			if e.Kind == limiter.Released {
				outcomes = append(outcomes, e.Outcome)
			}
		})
		f := limiter.WrapResource(pool, func(_ context.Context, value string, do func() error) (string, error) {
			return value, do()
		}, limiter.WrapOptions{})

		out, err := f.Call(t.Context(), func() error { return nil })
		require.NoError(t, err)
		assert.Equal(t, "resource", out)
		_, err = f.Call(t.Context(), func() error { return errTest })
		assert.ErrorIs(t, err, errTest)
		assert.Panics(t, func() { _, _ = f.Call(t.Context(), func() error { panic("test") }) })
		_, err = f.Call(t.Context(), func() error { f.Abort(nil); return errTest })
		assert.ErrorIs(t, err, errTest)
		assert.Equal(t, []limiter.Outcome{limiter.Succeeded, limiter.Failed, limiter.Failed, limiter.Unmeasured}, outcomes)
	})
}

func TestFunctionsOnOnePoolHaveTheirOwnMinimumDuration(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		paced := limiter.Wrap(pool, sleep, limiter.WrapOptions{MinDuration: time.Second})
		free := limiter.Wrap(pool, sleep, limiter.WrapOptions{})
		began := time.Now()
		assert.NoError(t, <-goCall(t, paced, 0))
		assert.Zero(t, time.Since(began), "the result comes at once")
		assert.NoError(t, <-goCall(t, free, 0))
		assert.NoError(t, <-goCall(t, free, 0))
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestAFunctionQueuesAsItsOptionsSay(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(2, limiter.Options{TenantLimit: 1})
		gate := pool.NewGate(limiter.GateOptions{Limit: 1})
		f := limiter.Wrap(pool, sleep, limiter.WrapOptions{Priority: -1, Tenant: "a", Gate: gate})
		first := take(t, pool)
		call(t, pool, limiter.Request{Tenant: "b"})
		earlier := call(t, pool, limiter.Request{})
		goCall(t, f, time.Hour)
		first.Release()
		assert.True(t, earlier.waiting(), "priority")

		pool.Add(struct{}{}, 5)
		assert.Empty(t, takeAll(pool, limiter.Request{Tenant: "a"}), "tenant")
		assert.Empty(t, takeAll(pool, limiter.Request{Tenant: "c", Gate: gate}), "gate")
	})
}

func TestReleaseBeforeLimitsOnlyStarts(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		f := limiter.Wrap(pool, sleep, limiter.WrapOptions{MinDuration: time.Second, ReleaseBefore: true})
		began := time.Now()
		for range 3 {
			goCall(t, f, time.Minute)
		}
		require.NoError(t, pool.Wait(t.Context()))
		assert.Equal(t, time.Minute+2*time.Second, time.Since(began))
	})
}

func TestAbortingAFunctionSparesTheOthers(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(2, limiter.Options{})
		f, other := limiter.Wrap(pool, sleep, limiter.WrapOptions{}), limiter.Wrap(pool, sleep, limiter.WrapOptions{})
		running, otherRunning := goCall(t, f, time.Hour), goCall(t, other, time.Hour)
		waiting, otherWaiting := goCall(t, f, time.Hour), goCall(t, other, 0)

		f.AbortWaiters(nil)
		assert.ErrorIs(t, <-waiting, limiter.ErrAborted)
		f.Abort(errTest)
		assert.ErrorIs(t, <-running, errTest)
		assert.NoError(t, <-otherWaiting)
		assert.NoError(t, <-goCall(t, f, 0), "later calls run")

		pool.Abort(nil)
		assert.ErrorIs(t, <-otherRunning, limiter.ErrAborted)
	})
}

func TestACallAbortedAsItGetsItsSlotNeverRuns(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		f := limiter.Wrap(pool, func(context.Context, int) (int, error) { return 0, errTest }, limiter.WrapOptions{})
		pool.Hook(func(limiter.Event[struct{}]) { f.AbortWaiters(nil) })
		_, err := f.Call(t.Context(), 0)
		assert.ErrorIs(t, err, limiter.ErrAborted)
		assert.Zero(t, pool.Stats().Leases)
	})
}
