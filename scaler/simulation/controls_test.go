package simulation

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/model"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

const tenth = 100 * time.Millisecond

func about(service time.Duration) workload {
	return func(rng *rand.Rand) time.Duration { return model.Lognormal(rng, service, 0.2) }
}

// simulate runs test in a world of its own.
func simulate(t *testing.T, opts limiter.Options, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, tenth, opts)
		defer w.stop()
		test(t, w)
	})
}

// rate lets d pass, and returns the answers a second in that time to requests of a tenth.
func (w *world) rate(d time.Duration) float64 {
	from := w.now()
	return w.score(from, w.await(d, 0)).goodput / tenth.Seconds()
}

// resizes returns the decisions so far that changed the worker count.
func (w *world) resizes() []scaler.Decision {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.decisions), func(d scaler.Decision) bool { return d.Workers == d.PreviousWorkers })
}

func TestALadderIsClimbedOneRungAPeriodAndEachIsMeasured(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]int{"tens": {2, 4, 6, 8}, "all": {2, 3, 4, 5, 6, 7}, "25,50,100": {10}} {
		simulate(t, defaults(), func(t *testing.T, w *world) {
			steps, err := scaler.ParseSteps(name)
			require.NoError(t, err)
			const interval = 5 * time.Second
			w.spawn(&fleet{startup: tenth, create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 20, Steps: steps, Interval: interval})
			w.arrive(steady(70), about(tenth))
			time.Sleep(90 * time.Second)
			assert.InEpsilon(t, 70, w.rate(20*time.Second), 0.08, name)

			last, resizes := w.start, w.resizes()
			require.GreaterOrEqual(t, len(resizes), len(want), name)
			for i, d := range resizes[:len(want)] {
				assert.Equal(t, want[i], d.Workers, name)
				assert.GreaterOrEqual(t, d.At.Sub(last), interval, name)
				last = d.At
			}
			snapshot := w.scaler.Snapshot()
			assert.True(t, snapshot.SizedByWorkers)
			require.Greater(t, len(snapshot.Throughput), len(want), name)
			for _, m := range snapshot.Throughput[:len(want)] {
				assert.InEpsilon(t, 10*m.Size, m.Rate, 0.2, "%s at %d", name, m.Size)
			}
		})
	}
}

func TestAllInRunsTheMaximumFromTheStart(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		steps, err := scaler.ParseSteps("all-in")
		require.NoError(t, err)
		w.spawn(&fleet{create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 20, Steps: steps})
		w.arrive(steady(5), about(tenth))
		assert.InDelta(t, 20, w.fleet.meanWorkers(2*time.Minute), 0.01)
	})
}

func TestMaxDurationLowersALearnedLimit(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		// Each request at once adds throughput, but also 10 ms to all.
		var inside atomic.Int64
		w.address(scaler.Options{MaxDuration: 150 * time.Millisecond}, func(work time.Duration) bool {
			defer inside.Add(-1)
			return sleeping(work + time.Duration(inside.Add(1))*10*time.Millisecond)
		})
		w.arrive(steady(100), about(tenth))
		time.Sleep(20 * time.Second)
		before := w.pool.Stats().Work
		time.Sleep(time.Minute)
		after := w.pool.Stats().Work
		assert.InDelta(t, 0.145, (after.Seconds-before.Seconds)/float64(after.Succeeded-before.Succeeded), 0.012)
	})
}

func TestMaxDurationLowersTheCountUnderAFixedLimit(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		var inside atomic.Int64
		w.spawn(&fleet{startup: tenth, slots: 1, create: func() worker {
			return func(work time.Duration) bool {
				defer inside.Add(-1)
				return sleeping(work + time.Duration(inside.Add(1))*10*time.Millisecond)
			}
		}}, scaler.Options{MinWorkers: 1, MaxWorkers: 64, MaxDuration: 155 * time.Millisecond})
		w.arrive(steady(100), about(tenth))
		time.Sleep(time.Minute)
		assert.InDelta(t, 4.25, w.fleet.meanWorkers(2*time.Minute), 1.25) // 5.5 would just keep to the duration
	})
}

func TestAFixedCountStillLearnsItsLimit(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		w.spawn(&fleet{create: func() worker { return serving(model.NewApp(3, 0.3)) }}, scaler.Options{MinWorkers: 4, MaxWorkers: 4})
		w.arrive(steady(250), about(tenth))
		time.Sleep(20 * time.Second)
		assert.Greater(t, w.rate(20*time.Second), 0.9*120)
		assert.Empty(t, w.resizes())
		assert.False(t, w.scaler.Snapshot().SizedByWorkers)
		assert.NotEmpty(t, w.scaler.Snapshot().Throughput)
	})
}

func TestACeilingStopsGrowthButNotShrinking(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		w.spawn(&fleet{startup: tenth, ceiling: 5, create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
		w.arrive(func() float64 {
			if w.now() < 30*time.Second {
				return 100
			}
			return 1
		}, about(tenth))
		time.Sleep(29 * time.Second)
		assert.Equal(t, 5, w.scaler.Snapshot().Target)
		assert.InDelta(t, 2, w.scaler.Snapshot().Load, 0.6)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, 1, w.scaler.Snapshot().Target)
		for _, d := range w.resizes() {
			assert.LessOrEqual(t, d.Workers, 5)
		}
	})
}

func TestWaitingAtAFixedGateIsNoDemand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		opts        limiter.Options
		slots       int
		rate        float64
		mostWorkers int
	}{
		"rate":                      {limiter.Options{Rate: 30}, 0, 30, 6},
		"rate, fixed concurrency":   {limiter.Options{Rate: 30}, 1, 30, 6},
		"limit":                     {limiter.Options{Limit: 3}, 0, 30, 5},
		"minimum duration":          {limiter.Options{MinDuration: time.Second}, 2, 2, 1},
		"minimum duration of a cap": {limiter.Options{MinDuration: time.Second, Limit: 20}, 0, 20, 6},
	} {
		simulate(t, c.opts, func(t *testing.T, w *world) {
			w.spawn(&fleet{startup: tenth, slots: c.slots, create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
			w.arrive(steady(100), about(tenth))
			time.Sleep(2 * time.Minute)
			assert.InEpsilon(t, c.rate, w.rate(time.Minute), 0.1, name)
			assert.LessOrEqual(t, w.scaler.Snapshot().Target, c.mostWorkers, name)
		})
	}
}

func TestTheKneeIsFoundUnderAFixedCapAndWithNoQueue(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]limiter.Options{"cap": {Limit: 12}, "no queue": {MaxQueue: limiter.NoQueue}} {
		simulate(t, opts, func(t *testing.T, w *world) {
			w.address(scaler.Options{}, serving(model.NewApp(5, 0.3)))
			w.arrive(steady(150), about(tenth))
			time.Sleep(30 * time.Second)
			assert.Greater(t, w.rate(time.Minute), 0.85*50, name)
		})
	}
}

func TestLoadPassesOneOnlyWhileHelpIsNeeded(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		var rate atomic.Int64
		w.spawn(&fleet{startup: tenth, create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 10})
		rate.Store(1)
		w.arrive(func() float64 { return float64(rate.Load()) }, about(tenth))
		for _, offered := range []int64{50, 200, 30, 130, 70} {
			rate.Store(offered)
			time.Sleep(40 * time.Second)
			load := w.scaler.Snapshot().Load
			assert.Equal(t, offered > 100, load > 1, "%.2f at %d a second", load, offered)
			if offered > 100 {
				assert.InEpsilon(t, float64(offered)/100, load, 0.25)
			}
		}
	})
}

func TestSlowJobsGetWorkersBeforeTheirFirstAnswer(t *testing.T) {
	t.Parallel()
	for _, slots := range []int{0, 1} {
		simulate(t, limiter.Options{}, func(t *testing.T, w *world) {
			w.spawn(&fleet{startup: tenth, slots: slots, create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
			w.loop(12, about(time.Minute))
			time.Sleep(30 * time.Second)
			assert.Equal(t, 12, w.pool.Stats().Leases)
			assert.InDelta(t, 10, w.scaler.Snapshot().Target, 2)
		})
	}
}

func TestAFastAppIsSoonLeftAlone(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		w.address(scaler.Options{}, serving(model.NewApp(1, 0)))
		w.loop(16, about(tenth/1000))
		time.Sleep(time.Second)
		before := w.pool.Stats().StarvedSeconds
		time.Sleep(2 * time.Second)
		assert.Equal(t, before, w.pool.Stats().StarvedSeconds)
	})
}

func TestBurstsThatAnAppCanTakeStopWaiting(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		w.address(scaler.Options{}, sleeping)
		var before float64
		for range 12 {
			before = w.pool.Stats().StarvedSeconds
			for range 50 {
				w.running.Go(func() { w.call(tenth/5, time.Hour) })
			}
			time.Sleep(3 * time.Second)
		}
		assert.Equal(t, before, w.pool.Stats().StarvedSeconds)
	})
}

func TestAPausedAppIsNotFedTheBacklog(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		app, resumed := serving(model.NewApp(5, 0)), make(chan struct{})
		resume := sync.OnceFunc(func() { close(resumed) })
		defer resume()
		w.address(scaler.Options{}, func(work time.Duration) bool {
			if w.now() > 20*time.Second {
				<-resumed
			}
			return app(work)
		})
		w.arrive(steady(100), about(tenth))
		time.Sleep(50 * time.Second)
		assert.Less(t, w.pool.Stats().Leases, 20)
		resume()
		time.Sleep(10 * time.Second)
		assert.Greater(t, w.rate(20*time.Second), 0.8*50)
	})
}

func TestFailuresAreNoThroughput(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		// The database fails at once whatever it has no connection for.
		var connections atomic.Int64
		w.spawn(&fleet{startup: tenth, slots: 1, create: func() worker {
			return func(work time.Duration) bool {
				defer connections.Add(-1)
				connected := connections.Add(1) <= 4
				return sleeping(work) && connected
			}
		}}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
		w.arrive(steady(300), about(tenth))
		time.Sleep(30 * time.Second)
		assert.Less(t, w.fleet.meanWorkers(30*time.Second), 7.0)
	})
}

func TestRareRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		w.spawn(&fleet{create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
		for range 12 {
			w.call(tenth, time.Second)
			time.Sleep(time.Hour)
		}
		assert.Empty(t, w.scaler.Snapshot().Decisions)
		assert.InDelta(t, 0, w.scaler.Snapshot().Load, 0.01)
	})
}

func TestTheFirstStreamsNeedNotEndBeforeMoreGetIn(t *testing.T) {
	t.Parallel()
	simulate(t, defaults(), func(t *testing.T, w *world) {
		w.address(scaler.Options{}, sleeping)
		for range 100 {
			w.running.Go(func() {
				if lease, err := w.pool.Acquire(w.ctx); err == nil {
					lease.SetFlowing()
					<-w.ctx.Done()
					lease.Release()
				}
			})
		}
		time.Sleep(15 * time.Second)
		assert.Equal(t, 100, w.pool.Stats().Leases)
	})
}
