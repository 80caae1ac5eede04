package worker

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/limiter"
)

// A model is a pool in virtual time, whose workers exist only as leases.
type model struct {
	*testPool
	workers        []*Worker
	broken         atomic.Int64 // so many of the first workers fail everything at once
	served, spoilt atomic.Int64 // sound requests, by outcome
}

func newModel(t *testing.T, workers, slots int) *model {
	m := &model{testPool: startPool(t, Options{Concurrency: slots})}
	m.do(func() {
		for i := range workers {
			w := m.add()
			w.index, w.resource = i, m.limiter.Add(w, slots)
			m.enter(w, Ready)
			m.workers = append(m.workers, w)
		}
	})
	return m
}

// request makes one, which takes 20 ms unless it fails. A poisoned one fails anywhere.
func (m *model) request(poisoned bool) {
	lease := m.lease()
	if poisoned || int64(lease.Value.index) < m.broken.Load() {
		time.Sleep(time.Millisecond)
		lease.Finish(limiter.Result{Outcome: limiter.Failed})
		if !poisoned {
			m.spoilt.Add(1)
		}
		return
	}
	time.Sleep(20 * time.Millisecond)
	lease.Release()
	m.served.Add(1)
}

// A client sends requests one after another, of which a share is poisoned.
type client struct {
	pause  time.Duration
	poison float64
}

func (m *model) serve(period time.Duration, clients ...client) {
	end := time.Now().Add(period)
	var wg sync.WaitGroup
	for i, c := range clients {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		wg.Go(func() {
			for ; time.Now().Before(end); time.Sleep(c.pause) {
				m.request(random.Float64() < c.poison)
			}
		})
	}
	wg.Wait()
	synctest.Wait()
}

func TestAWorkerThatFailsFastIsSetAsideUntilItRecovers(t *testing.T) {
	for name, c := range map[string]struct {
		broken  int64
		clients []client
	}{
		"overloaded":  {1, make([]client, 8)},
		"two of four": {2, make([]client, 8)},
		"quiet":       {3, []client{{pause: 300 * time.Millisecond}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(t, 4, 1)
				m.workers[0].resource.Promote()
				m.broken.Store(c.broken)
				m.serve(time.Minute, c.clients...)
				assert.Positive(t, m.said("is set aside"))
				assert.Positive(t, m.count(SetAside))
				assert.LessOrEqual(t, m.spoilt.Load(), 20*c.broken, "of %d", m.served.Load())

				m.broken.Store(0)
				m.serve(maxRest+time.Second, make([]client, 8)...)
				assert.Equal(t, 4, m.count(Ready))
				assert.Equal(t, m.said("is set aside"), m.said("succeeds again"))
			})
		})
	}
}

func TestCallersCannotSetAWorkerAside(t *testing.T) {
	for name, clients := range map[string][]client{
		"only poison":                     {{poison: 1}},
		"only poison, slowly":             {{time.Second, 1}},
		"poison beside a steady client":   {{}, {poison: 1}},
		"slow poison beside a steady one": {{}, {700 * time.Millisecond, 1}},
		"poison in a crowd":               {{}, {}, {}, {}, {poison: 1}, {poison: 1}},
		"every other request":             {{poison: 0.5}, {poison: 0.5}, {poison: 0.5}},
		"nearly every request":            {{poison: 0.9}, {poison: 0.9}},
	} {
		for _, slots := range []int{1, 10} {
			t.Run(name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					m := newModel(t, 2, slots)
					m.serve(15*time.Second, clients...)
					assert.Zero(t, m.said("is set aside"), "with %d slots", slots)
				})
			})
		}
	}
}

// A caller who has the pool to itself tries to make poison of just the trials.
// It has to guess which they are, and is right twice running once in 256 times.
func TestALoneCallerCannotForeseeTheTrials(t *testing.T) {
	lucky := 0
	for range 20 {
		synctest.Test(t, func(t *testing.T) {
			m := newModel(t, 2, 1)
			for range failureRun {
				m.request(true)
			}
			for i := range 10 {
				time.Sleep(2 * time.Second)
				m.request(i%2 == 1)
			}
			lucky += m.said("is set aside")
		})
	}
	assert.Less(t, lucky, 5)
}

func TestWhenEveryWorkerFailsNoneIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, 3, 1)
		m.broken.Store(3)
		m.serve(5*time.Second, make([]client, 2)...)
		assert.Zero(t, m.said("is set aside"))
		assert.Equal(t, 3, m.Snapshot().Limiter.Resources)
	})
}

func TestARestEndsForAWaiterThatNobodyElseCanServe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, 2, 1)
		endless := m.lease()
		defer endless.Release()
		for range 10 * failureRun {
			m.request(true)
		}
		lease := m.lease()
		defer lease.Release()
		assert.LessOrEqual(t, lease.Waited, minRest)
	})
}
