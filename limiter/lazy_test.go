package limiter_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// A workshop makes the numbers from 1 on, and records what becomes of them.
type workshop struct {
	mu      sync.Mutex
	failure error // what create returns, if set
	ledger  ledger
}

type ledger struct {
	made, asked int
	destroyed   []int
}

func (w *workshop) lock() (unlock func()) {
	w.mu.Lock()
	return w.mu.Unlock
}

func (w *workshop) create(context.Context) (int, error) {
	defer w.lock()()
	if w.ledger.asked++; w.failure != nil {
		return 0, w.failure
	}
	w.ledger.made++
	return w.ledger.made, nil
}

func (w *workshop) destroy(n int) {
	defer w.lock()()
	w.ledger.destroyed = append(w.ledger.destroyed, n)
}

func (w *workshop) fail(err error) {
	defer w.lock()()
	w.failure = err
}

func (w *workshop) read() ledger {
	defer w.lock()()
	return w.ledger
}

func newLazy(t *testing.T, factory limiter.Factory[int]) (*limiter.Pool[int], *workshop) {
	t.Helper()
	w := new(workshop)
	factory.Create = w.create
	if factory.Destroy == nil {
		factory.Destroy = w.destroy
	}
	pool, err := limiter.NewLazy(t.Context(), factory, limiter.Options{})
	require.NoError(t, err)
	return pool, w
}

func TestValuesAreMadeOnlyWhenNoneIsIdle(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, w := newLazy(t, limiter.Factory[int]{Max: 3, Initial: 1})
		assert.Equal(t, 1, w.read().made)
		take(t, pool).Release()
		assert.Equal(t, 1, w.read().made)

		leases := takeAll(pool, limiter.Request{})
		require.Len(t, leases, 3)
		waiter := call(t, pool, limiter.Request{})
		leases[1].Release()
		assert.True(t, waiter.granted())
		assert.Equal(t, leases[1].Value, waiter.Value)
		assert.Equal(t, 3, w.read().made)
	})
}

func TestAFailureToCreateGoesToItsCallerAndCostsNoSlot(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, w := newLazy(t, limiter.Factory[int]{Max: 1})
		w.fail(errTest)
		assert.ErrorIs(t, call(t, pool, limiter.Request{}).refusal(), errTest)
		w.fail(nil)
		assert.Equal(t, 1, take(t, pool).Value)
	})
}

func TestACallerThatIsDeclinedWaitsForAValue(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, w := newLazy(t, limiter.Factory[int]{})
		lease := take(t, pool)
		w.fail(limiter.ErrDeclined)
		first, second := call(t, pool, limiter.Request{}), call(t, pool, limiter.Request{})
		assert.Equal(t, 2, w.read().asked, "the second does not ask again")
		lease.Release()
		assert.True(t, first.granted())
		assert.Equal(t, 1, first.Value)

		pass(time.Second)
		assert.Equal(t, 3, w.read().asked)
		assert.True(t, second.waiting())
		w.fail(nil)
		pass(time.Second)
		assert.Equal(t, 2, second.Value)
		assert.EqualValues(t, 3, pool.Stats().Arrivals)

		w.fail(limiter.ErrDeclined)
		_, err := pool.TryAcquire(limiter.Request{})
		assert.ErrorIs(t, err, limiter.ErrBusy)
	})
}

func TestValuesThatFailTheirChecksAreReplaced(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var resets []int
		pool, w := newLazy(t, limiter.Factory[int]{
			Initial:  3,
			Validate: func(_ context.Context, n int) error { return map[int]error{2: errTest, 3: errTest}[n] },
			Reset: func(n int) error {
				resets = append(resets, n)
				return errTest
			},
		})
		lease := take(t, pool)
		assert.Equal(t, 1, lease.Value)
		lease.Release()
		lease.Release()
		assert.Equal(t, []int{1}, resets)
		assert.Equal(t, []int{3, 2, 1}, w.read().destroyed)
		assert.Equal(t, 4, take(t, pool).Value)
	})
}

func TestSpareValuesExpireWhileTheBusyOneStays(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, w := newLazy(t, limiter.Factory[int]{Initial: 3, IdleTimeout: 3 * time.Second})
		for range 2 {
			pass(time.Second)
			take(t, pool).Release()
		}
		assert.Empty(t, w.read().destroyed)
		pass(time.Second)
		assert.Equal(t, []int{1, 2}, w.read().destroyed)
		pass(2 * time.Second)
		assert.Equal(t, []int{1, 2, 3}, w.read().destroyed)
	})
}

func TestNoValueIsMadeWhileItsPredecessorIsBeingDestroyed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, _ := newLazy(t, limiter.Factory[int]{
			Max: 1, Initial: 1, IdleTimeout: time.Second,
			Destroy: func(int) { time.Sleep(time.Minute) },
		})
		pass(time.Second)
		impatient, waiter := call(t, pool, limiter.Request{}), call(t, pool, limiter.Request{})
		impatient.cancel(errTest)
		assert.ErrorIs(t, impatient.refusal(), errTest)
		assert.True(t, waiter.waiting())
		pass(time.Minute)
		assert.Equal(t, 2, waiter.Value)
	})
}

func TestTheFactoryRunsWithThePoolUnlocked(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var pool *limiter.Pool[int]
		var leases []int
		look := func() { leases = append(leases, pool.Stats().Leases) }
		pool, err := limiter.NewLazy(t.Context(), limiter.Factory[int]{
			Create:   func(context.Context) (int, error) { look(); return 0, nil },
			Reset:    func(int) error { look(); return nil },
			Validate: func(context.Context, int) error { look(); return nil },
			Destroy:  func(int) { look() },
		}, limiter.Options{})
		require.NoError(t, err)
		take(t, pool).Release()
		take(t, pool).Release()
		pool.Close()
		assert.Equal(t, []int{1, 1, 1, 1, 0}, leases, "create, reset, validate, reset, destroy")
	})
}

func TestAPanicInTheFactoryLeaksNoSlot(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, _ := newLazy(t, limiter.Factory[int]{
			Max: 1, Initial: 1,
			Validate: func(context.Context, int) error { panic("validate") },
			Reset:    func(int) error { panic("reset") },
		})
		assert.PanicsWithValue(t, "validate", func() { take(t, pool) })
		assert.PanicsWithValue(t, "reset", take(t, pool).Release)
		assert.Len(t, takeAll(pool, limiter.Request{}), 1)
	})
}

func TestDetachedAndBorrowedLeasesShareNoValue(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, _ := newLazy(t, limiter.Factory[int]{Max: 1})
		take(t, pool).Detach()
		assert.Equal(t, 2, take(t, pool).Value)
		borrowed, err := pool.Borrow(nil)
		require.NoError(t, err)
		assert.Equal(t, 3, borrowed.Value)
	})
}

func TestCloseDestroysIdleValuesNowAndTheRestOnRelease(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool, w := newLazy(t, limiter.Factory[int]{Initial: 2})
		lease := take(t, pool)
		pool.Close()
		pool.Close()
		assert.Equal(t, []int{1}, w.read().destroyed)
		lease.Release()
		assert.Equal(t, []int{1, 2}, w.read().destroyed)
	})
}

func TestNewLazyStopsAtTheFirstValueItCannotMake(t *testing.T) {
	t.Parallel()
	for failure, want := range map[error]error{errTest: errTest, limiter.ErrDeclined: nil} {
		w := new(workshop)
		pool, err := limiter.NewLazy(t.Context(), limiter.Factory[int]{Initial: 5, Destroy: w.destroy, Create: func(ctx context.Context) (int, error) {
			defer w.fail(failure)
			return w.create(ctx)
		}}, limiter.Options{})
		assert.Equal(t, want, err)
		if err == nil {
			pool.Close()
		}
		assert.Equal(t, 2, w.read().asked)
		assert.Equal(t, []int{1}, w.read().destroyed)
	}
}

func TestNewLazyNamesTheFieldThatIsWrong(t *testing.T) {
	t.Parallel()
	create := new(workshop).create
	for want, factory := range map[string]limiter.Factory[int]{
		"Create is nil":       {},
		"Max is negative":     {Create: create, Max: -1},
		"Initial (2) is over": {Create: create, Max: 1, Initial: 2},
	} {
		_, err := limiter.NewLazy(t.Context(), factory, limiter.Options{})
		assert.ErrorContains(t, err, want)
	}
}
