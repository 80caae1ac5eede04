package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/model"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// A worker serves one request, and reports whether that succeeded.
type worker func(work time.Duration) bool

func serving(app *model.App) worker {
	return func(work time.Duration) bool {
		app.Serve(work)
		return true
	}
}

// threaded lets n requests at once into w. The others wait inside, in turn.
func threaded(n int, w worker) worker {
	threads := make(chan struct{}, n)
	return func(work time.Duration) bool {
		threads <- struct{}{}
		defer func() { <-threads }()
		return w(work)
	}
}

func sleeping(work time.Duration) bool {
	time.Sleep(work)
	return true
}

// A request is one that has ended. Its times count from the world's start.
type request struct {
	due, done, work time.Duration
	served          bool // with success, and while its client still waited
}

// A world is a pool with its scaler and its clients, inside a synctest bubble.
type world struct {
	rng      *rand.Rand
	start    time.Time
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	pool     *limiter.Pool[worker]
	scaler   *scaler.Scaler[worker]
	patience time.Duration
	fleet    *fleet

	mu        sync.Mutex
	requests  []request
	answers   int
	decisions []scaler.Decision
}

// defaults are the proxy's.
func defaults() limiter.Options {
	return limiter.Options{MaxQueue: 1000, QueueTimeout: 30 * time.Second}
}

// newWorld has clients that wait 20 service times, and at least a second.
func newWorld(seed uint64, service time.Duration, opts limiter.Options) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 1)), start: time.Now(), pool: limiter.New[worker](opts)}
	w.patience = max(time.Second, 20*service)
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w
}

func (w *world) now() time.Duration { return time.Since(w.start) }

// address puts running apps behind the pool, as WEIR_UPSTREAM does.
func (w *world) address(opts scaler.Options, workers ...worker) {
	opts.PerResource = true
	w.scale(opts)
	for _, serve := range workers {
		w.pool.Add(serve, limiter.Unlimited)
	}
}

func (w *world) scale(opts scaler.Options) {
	apply := opts.OnDecision
	opts.OnDecision = func(d scaler.Decision) {
		if *trace {
			fmt.Printf("%9.2f %-10s %s\n", w.now().Seconds(), d.Reason, d.Explain())
		}
		w.mu.Lock()
		w.decisions = append(w.decisions, d)
		w.mu.Unlock()
		if apply != nil {
			apply(d)
		}
	}
	w.scaler = scaler.New(w.pool, opts)
	w.running.Go(func() { w.scaler.Run(w.ctx) })
}

// stop ends the load, and waits for the requests that are under way.
func (w *world) stop() {
	w.cancel()
	w.running.Wait()
}

// sleep reports whether the world is still running after d.
func (w *world) sleep(d time.Duration) bool {
	time.Sleep(d)
	return w.ctx.Err() == nil
}

// call makes one request, whose client leaves when its patience is out.
func (w *world) call(work, patience time.Duration) {
	r := request{due: w.now(), work: work}
	lease, err := w.pool.TryAcquire(limiter.Request{})
	if err != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		lease, err = w.pool.Acquire(ctx)
		cancel()
	}
	if err == nil {
		result := limiter.Result{Outcome: limiter.Failed}
		if lease.Value(work) {
			result.Outcome = limiter.Succeeded
		}
		result.Abandoned = w.now()-r.due > patience
		lease.Finish(result)
		r.served = result == limiter.Result{}
	}
	r.done = w.now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = append(w.requests, r)
	if err == nil {
		w.answers++
	}
}

// A workload draws the work of a request.
type workload func(*rand.Rand) time.Duration

func steady(rate float64) func() float64 { return func() float64 { return rate } }

// arrive starts open-loop Poisson arrivals.
func (w *world) arrive(rate func() float64, work workload) {
	rng := rand.New(rand.NewPCG(w.rng.Uint64(), 2))
	w.running.Go(func() {
		for w.sleep(model.Exponential(rng, rate())) {
			work := work(rng)
			w.running.Go(func() { w.call(work, w.patience) })
		}
	})
}

// loop starts patient clients that each ask again as soon as they have an answer.
func (w *world) loop(clients int, work workload) {
	for range clients {
		rng := rand.New(rand.NewPCG(w.rng.Uint64(), 3))
		w.running.Go(func() {
			for w.sleep(10 * time.Microsecond) {
				w.call(work(rng), time.Hour)
			}
		})
	}
}

// await returns the time once d has passed and that many more answers have come.
func (w *world) await(d time.Duration, answers int) time.Duration {
	count := func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.answers
	}
	answers += count()
	for time.Sleep(d); count() < answers && w.now() < 24*time.Hour; {
		time.Sleep(w.patience / 20)
	}
	return w.now()
}

// A score describes the requests of a period.
type score struct {
	goodput float64       // seconds of work served, a second
	served  float64       // the share of those due that were served
	median  time.Duration // of the latency of those served
}

func (w *world) score(from, to time.Duration) score {
	w.mu.Lock()
	defer w.mu.Unlock()
	var s score
	var due float64
	latencies := []time.Duration{}
	for _, r := range w.requests {
		if r.served && r.done >= from && r.done < to {
			s.goodput += float64(r.work) / float64(to-from)
			latencies = append(latencies, r.done-r.due)
		}
		if r.due >= from && r.due < to {
			if due++; r.served {
				s.served++
			}
		}
	}
	s.served /= max(due, 1)
	s.median = to - from
	if slices.Sort(latencies); len(latencies) > 0 {
		s.median = latencies[len(latencies)/2]
	}
	return s
}
