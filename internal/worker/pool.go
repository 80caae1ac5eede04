// Package worker keeps a pool's workers: it addresses or spawns them, gives the
// limiter those that are ready, and runs as many as the scaler asks for.
//
// One goroutine, that of [Pool.Run], owns every worker's state. Others do what
// takes time (probe, resolve, measure, wait for an exit) and hand it the result.
// After each result, and when a deadline passes, it compares what is with what
// should be and takes the next steps: plan.go decides on them, and states.go
// has every transition.
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/container"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// A Pool is a set of workers, with their limiter and scaler. It is safe for
// concurrent use.
type Pool struct {
	opts       Options
	log        *slog.Logger
	limits     container.Limits
	maxWorkers int
	limiter    *limiter.Pool[*Worker]
	scaler     *scaler.Scaler[*Worker]

	calls   chan func()
	wakeUp  chan struct{}
	ended   chan struct{}
	view    atomic.Pointer[view]
	witness witness

	// Run's goroutine owns the rest.
	ctx      context.Context // of the helpers, which outlast Run's own
	helpers  sync.WaitGroup
	next     time.Time // the earliest deadline ahead, or zero
	workers  []*Worker // oldest first
	exits    map[Reason]uint64
	wasReady bool // it has had its minimum of workers
	stopping bool
	err      error

	listed map[Upstream][]Upstream // the addresses of each upstream

	launcher launcher
	runner   *runner // nil unless the kind is Exec
	target   int
	startup  time.Duration // of the latest worker; zero if none has ever been ready
	crashes  crashes
	reload   reload
	memory   memory
}

// NewPool returns a pool that has no workers until it is run.
func NewPool(opts Options, log *slog.Logger) *Pool {
	p := &Pool{
		opts:     opts,
		log:      log.With("pool", opts.Name),
		limits:   container.Find(cmp.Or(opts.Root, "/")),
		limiter:  limiter.New[*Worker](opts.Limiter),
		calls:    make(chan func()),
		wakeUp:   make(chan struct{}, 1),
		ended:    make(chan struct{}),
		exits:    map[Reason]uint64{},
		listed:   map[Upstream][]Upstream{},
		launcher: launcher{command: opts.Command, reaper: opts.Reaper, serves: opts.Kind == HTTP || opts.Kind == H2C},
		memory:   memory{ledger: cmp.Or(opts.Ledger, new(Ledger)), measure: make(chan struct{}, 1)},
	}
	p.maxWorkers = opts.most(p.limits)
	scaling := scaler.Options{
		FixedLimit:  opts.Concurrency > 0 || opts.Kind == Background,
		PerResource: len(opts.Upstreams) > 0,
		Interval:    opts.ScaleInterval,
		MaxDuration: opts.MaxDuration,
		OnDecision:  p.decided,
	}
	if opts.spawned() {
		scaling.MinWorkers, scaling.MaxWorkers, scaling.Steps = opts.MinWorkers, p.maxWorkers, opts.Steps
		scaling.Fleet = func() scaler.Fleet { return p.view.Load().fleet }
	}
	p.view.Store(&view{})
	p.scaler = scaler.New(p.limiter, scaling)
	p.limiter.Hook(p.observe)
	return p
}

// Name returns the name that the pool was given.
func (p *Pool) Name() string { return p.opts.Name }

// Limiter returns the limiter that lends the pool's workers.
func (p *Pool) Limiter() *limiter.Pool[*Worker] { return p.limiter }

// Run keeps the workers until ctx ends. Then it waits for their requests, stops
// them, and returns when all have gone. It returns early, with the cause, if the
// command fails before it has ever been ready.
func (p *Pool) Run(ctx context.Context) error {
	var cancel context.CancelFunc
	p.ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
	defer p.helpers.Wait()
	defer cancel()
	defer close(p.ended)
	defer p.limiter.AbortWaiters(nil)

	if len(p.opts.Command) > 0 {
		if err := p.launcher.open(); err != nil {
			return err
		}
		defer p.launcher.close()
		p.helpers.Go(p.measure)
	}
	if p.opts.Kind == Exec {
		p.addRunner()
	}
	for _, upstream := range p.opts.Upstreams {
		p.address(upstream)
	}
	p.helpers.Go(func() { p.scaler.Run(p.ctx) })

	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for done := ctx.Done(); !p.stopping || len(p.workers) > 0; {
		select {
		case call := <-p.calls:
			call()
		case <-p.wakeUp:
		case <-alarm.C:
		case <-done:
			done = nil
			p.shutDown(nil)
		}
		p.next = time.Time{}
		p.plan()
		p.publish()
		if !p.next.IsZero() {
			alarm.Reset(time.Until(p.next))
		}
	}
	return p.err
}

// Kill ends the pool now: spawned workers get SIGKILL, whatever they are doing.
func (p *Pool) Kill() {
	p.do(func() {
		p.shutDown(nil)
		for _, w := range p.all() {
			p.kill(w)
		}
	})
}

// do has Run's goroutine call f, and waits for that. Once Run has ended it only
// returns false.
func (p *Pool) do(f func()) bool {
	done := make(chan struct{})
	select {
	case p.calls <- func() { f(); close(done) }:
		<-done
		return true
	case <-p.ended:
		return false
	}
}

// wake has Run's goroutine plan again soon. It never blocks.
func (p *Pool) wake() { nudge(p.wakeUp) }

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// due reports whether t has come, and if not, has the pool plan again when it does.
func (p *Pool) due(t time.Time) bool {
	if time.Until(t) <= 0 {
		return true
	}
	if p.next.IsZero() || t.Before(p.next) {
		p.next = t
	}
	return false
}

// expired is due for a time limit, of which zero means none.
func (p *Pool) expired(start time.Time, limit time.Duration) bool {
	return limit > 0 && p.due(start.Add(limit))
}

// all returns the workers in a list that transitions do not disturb.
func (p *Pool) all() []*Worker { return slices.Clone(p.workers) }

// those returns the workers that pass a test, oldest first.
func (p *Pool) those(test func(*Worker) bool) []*Worker {
	return slices.DeleteFunc(p.all(), func(w *Worker) bool { return !test(w) })
}

func (p *Pool) has(test func(*Worker) bool) bool { return slices.ContainsFunc(p.workers, test) }

func in(states ...State) func(*Worker) bool {
	return func(w *Worker) bool { return slices.Contains(states, w.state) }
}

// observe runs on every request's path, with the limiter locked.
func (p *Pool) observe(e limiter.Event[*Worker]) {
	if e.Kind == limiter.Acquired {
		if w := e.Resource.Value; w.requests.Add(1) == w.allowance.requests {
			p.wake()
		}
	} else if p.witness.note(e) {
		p.wake()
	}
}

// decided logs a change of the worker count. The limit changes far more often,
// so its changes show only in a debug log.
func (p *Pool) decided(d scaler.Decision) {
	level := slog.LevelDebug
	if d.Workers != d.PreviousWorkers {
		level = slog.LevelInfo
		p.wake()
	}
	if p.log.Enabled(context.Background(), level) {
		p.log.Log(context.Background(), level, d.Explain(), "reason", d.Reason, "workers", d.Workers, "limit", d.Limit)
	}
}
