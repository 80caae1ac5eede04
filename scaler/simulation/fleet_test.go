package simulation

import (
	"cmp"
	"sync"
	"time"

	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// A fleet starts and stops workers as the scaler asks.
type fleet struct {
	startup time.Duration
	slots   int // of each worker; zero if the limit is learned
	ceiling int
	create  func() worker

	pool     *limiter.Pool[worker]
	mu       sync.Mutex
	ready    []*limiter.Resource[worker]
	starting []*time.Timer
	spent    float64 // worker-seconds up to since
	since    time.Time
}

// spawn gives the world a fleet, whose first workers are ready at once.
func (w *world) spawn(f *fleet, opts scaler.Options) {
	w.fleet, f.pool, f.since = f, w.pool, time.Now()
	opts.FixedLimit = f.slots > 0
	opts.Fleet = func() scaler.Fleet {
		f.mu.Lock()
		defer f.mu.Unlock()
		return scaler.Fleet{Ready: len(f.ready), Starting: len(f.starting), Ceiling: f.ceiling, Startup: f.startup}
	}
	opts.OnDecision = func(d scaler.Decision) { f.resize(d.Workers) }
	w.scale(opts)
	f.mu.Lock()
	defer f.mu.Unlock()
	for range w.scaler.Snapshot().Target {
		f.join()
	}
}

func (f *fleet) join() {
	f.ready = append(f.ready, f.pool.Add(f.create(), cmp.Or(f.slots, limiter.Unlimited)))
}

func (f *fleet) resize(target int) {
	f.workerSeconds()
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.ready)+len(f.starting) < target {
		f.starting = append(f.starting, time.AfterFunc(f.startup, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if len(f.starting) > 0 {
				f.starting = f.starting[1:]
				f.join()
			}
		}))
	}
	for len(f.ready)+len(f.starting) > target {
		if last := len(f.starting) - 1; last >= 0 {
			f.starting[last].Stop()
			f.starting = f.starting[:last]
		} else {
			f.ready[len(f.ready)-1].Drain()
			f.ready = f.ready[:len(f.ready)-1]
		}
	}
}

// workerSeconds totals the workers over time, those that are starting too.
func (f *fleet) workerSeconds() float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.spent += float64(len(f.ready)+len(f.starting)) * time.Since(f.since).Seconds()
	f.since = time.Now()
	return f.spent
}

// meanWorkers lets d pass, and returns the mean number of workers in that time.
func (f *fleet) meanWorkers(d time.Duration) float64 {
	before := f.workerSeconds()
	time.Sleep(d)
	return (f.workerSeconds() - before) / d.Seconds()
}
