package limiter_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// The tests here let goroutines race, which the model's single steps cannot. All
// their times are a few whole milliseconds, so that grants, timeouts and
// cancellations often fall on the same instant.

func moment(r *rand.Rand) time.Duration { return time.Duration(r.IntN(4)) * time.Millisecond }

// crowd has many goroutines use the pool, and returns how often they got a lease.
func crowd[T any](t *testing.T, seed uint64, pool *limiter.Pool[T], use func(T, *rand.Rand)) int64 {
	var served atomic.Int64
	var group sync.WaitGroup
	for i := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, i))
		group.Go(func() {
			for range 100 {
				ctx, cancel := context.WithTimeout(t.Context(), 2*moment(r))
				lease, err := pool.AcquireWith(ctx, limiter.Request{Priority: r.IntN(2), Tenant: pick(r, "a", "b")})
				if cancel(); err == nil {
					served.Add(1)
					use(lease.Value, r)
					group.Go(lease.Release)
					lease.Release()
				}
				if r.IntN(50) == 0 {
					pool.AbortWaiters(nil)
					time.Sleep(10 * moment(r))
				}
			}
		})
	}
	group.Wait()
	return served.Load()
}

func forSeeds(t *testing.T, n uint64, test func(t *testing.T, seed uint64)) {
	t.Parallel()
	for seed := range n {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { bubble(t, func(t *testing.T) { test(t, seed) }) })
	}
}

func TestACrowdNeverPassesALimitOrLeaksASlot(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, seed uint64) {
		pool := limiter.New[*atomic.Int32](limiter.Options{MaxQueue: 8, QueueTimeout: 3 * time.Millisecond})
		pool.Add(new(atomic.Int32), 2)
		changing := pool.Add(new(atomic.Int32), 2)
		served := crowd(t, seed, pool, func(users *atomic.Int32, r *rand.Rand) {
			assert.LessOrEqual(t, users.Add(1), int32(2))
			changing.Resize(r.IntN(3))
			time.Sleep(moment(r))
			users.Add(-1)
		})
		assert.Greater(t, served, int64(100))
		changing.Resize(2)
		assert.Len(t, takeAll(pool, limiter.Request{}), 4)
	})
}

func TestACrowdSharesNoValueAndLeaksNone(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, seed uint64) {
		var alive atomic.Int32
		var mu sync.Mutex
		r := rand.New(rand.NewPCG(seed, seed))
		slowly := func(failure error) error {
			mu.Lock()
			delay, err := moment(r), pick(r, nil, nil, nil, nil, failure)
			mu.Unlock()
			time.Sleep(delay)
			return err
		}
		type value = *atomic.Bool // set while in use, and for good once destroyed
		pool, err := limiter.NewLazy(t.Context(), limiter.Factory[value]{
			Max: 4, IdleTimeout: time.Millisecond,
			Create: func(context.Context) (value, error) {
				if err := slowly([]error{errTest, limiter.ErrDeclined}[seed%2]); err != nil {
					return nil, err
				}
				assert.LessOrEqual(t, alive.Add(1), int32(4))
				return new(atomic.Bool), nil
			},
			Validate: func(context.Context, value) error { return slowly(errTest) },
			Reset:    func(value) error { return slowly(errTest) },
			Destroy: func(v value) {
				assert.False(t, v.Swap(true))
				_ = slowly(nil)
				alive.Add(-1)
			},
		}, limiter.Options{})
		require.NoError(t, err)

		assert.Positive(t, crowd(t, seed, pool, func(v value, r *rand.Rand) {
			assert.False(t, v.Swap(true))
			time.Sleep(moment(r))
			v.Store(false)
		}))
		pool.Close()
		assert.Zero(t, alive.Load())
		assert.Zero(t, pool.Stats().Leases)
	})
}
