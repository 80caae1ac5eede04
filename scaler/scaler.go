// Package scaler learns how much work a [limiter.Pool] should let in at once,
// and how many workers pay off, by measuring throughput.
//
// Throughput rises with concurrency up to a knee, and past it only latency does.
// The scaler keeps the pool's learned limit out of the way until the work is more
// than can be done. Then it finds the knee by trying limits, holds the limit just
// above it, and keeps checking. Workers are added while that raises throughput.
//
// Where goroutines are the workers, [Start] is all it takes. Release each lease
// with its outcome, since only successes count as throughput.
package scaler

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/limiter"
)

const (
	// The time between looks is an eighth of the latency, within these bounds.
	quickestLook, slowestLook = 20 * time.Millisecond, 250 * time.Millisecond
	// idleLook is the time between looks at an empty pool. An arrival cuts it short.
	idleLook = time.Second
	// keepDecisions bounds Snapshot.Recent.
	keepDecisions = 32
)

// A Scaler steers one pool. It is safe for concurrent use.
type Scaler[T any] struct {
	pool   *limiter.Pool[T]
	opts   Options
	wake   chan struct{}
	asleep atomic.Bool // the pool was empty at the last look

	mu sync.Mutex
	// Guarded by mu.
	law       *law
	reader    reader[T]
	last      Decision
	unsent    []Decision
	recent    []Decision
	decisions map[Reason]uint64
}

// New sets pool's first learned limit, and returns a scaler whose Run moves it.
func New[T any](pool *limiter.Pool[T], opts Options) *Scaler[T] {
	s := &Scaler[T]{
		pool: pool, opts: opts, wake: make(chan struct{}, 1),
		law: newLaw(opts), reader: reader[T]{pool: pool}, decisions: map[Reason]uint64{},
	}
	s.last = Decision{Limit: s.law.learned(), Workers: s.law.count.target}
	pool.SetLearnedLimit(s.last.Limit)
	s.reader.read()
	return s
}

// Start is [New], with [Scaler.Run] in a goroutine of its own.
func Start[T any](ctx context.Context, pool *limiter.Pool[T], opts Options) *Scaler[T] {
	s := New(pool, opts)
	go s.Run(ctx)
	return s
}

// Run steers the pool until ctx ends, and leaves the limits as they are then.
func (s *Scaler[T]) Run(ctx context.Context) {
	unhook := s.pool.Hook(func(limiter.Event[T]) {
		if s.asleep.Load() {
			s.poke()
		}
	})
	defer unhook()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-s.wake:
		}
		var fleet Fleet
		if s.opts.Fleet != nil {
			fleet = s.opts.Fleet()
		}
		decisions, pause := s.look(fleet)
		for _, d := range decisions {
			if s.opts.OnDecision != nil {
				s.opts.OnDecision(d)
			}
		}
		timer.Reset(pause)
	}
}

// Retired lowers the target by n workers that the caller has stopped for being idle.
func (s *Scaler[T]) Retired(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.law.count.from = 0
	s.law.count.set(s.law.count.target-n, Idle)
	s.announce()
	s.poke()
}

// poke has Run look at once.
func (s *Scaler[T]) poke() {
	s.asleep.Store(false)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// look gives the law what has happened, and applies what it says. It returns the
// decisions to pass on, and the time until the next look.
func (s *Scaler[T]) look(fleet Fleet) ([]Decision, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Set before reading, so that an arrival just after the reading is not slept through.
	wasEmpty := s.reader.last.Busy+s.reader.last.Queued == 0
	s.asleep.Store(wasEmpty)
	now := s.reader.read()
	pause := idleLook
	if !wasEmpty || now.running+now.queued > 0 || now.arrivals > 0 {
		s.asleep.Store(false)
		pause = min(max(duration(s.law.traffic.lately.meanTook()/8), quickestLook), slowestLook)
	}
	workers := s.reader.readMembers(now.elapsed)
	if s.opts.Fleet == nil {
		fleet.Ready = len(workers)
	}

	relief := s.law.step(now, workers, fleet)
	if s.law.limit != nil {
		s.apply(relief)
	}
	s.announce()
	decisions := s.unsent
	s.unsent = nil
	return decisions, pause
}

func (s *Scaler[T]) apply(r relief) {
	if limit := s.law.learned(); limit != s.last.Limit {
		s.pool.SetLearnedLimit(limit)
	}
	for _, t := range s.reader.tracked {
		if limit := s.law.learnedFor(&t.share); limit != t.last.LearnedLimit {
			t.resource.SetLearnedLimit(limit)
		}
	}
	if r.idleAge > 0 {
		s.pool.IdleOlder(duration(r.idleAge))
	}
	if r.overbook {
		s.pool.Overbook()
	}
}

// announce records a decision, if the limit or the target has changed since the last.
func (s *Scaler[T]) announce() {
	l := s.law
	d := Decision{
		At:    time.Now(),
		Limit: l.learned(), PreviousLimit: s.last.Limit,
		Workers: l.count.target, PreviousWorkers: s.last.Workers,
		Throughput: l.traffic.served, Demand: l.traffic.demand, PerWorker: l.count.capacity(),
		Latency: duration(l.traffic.lately.meanTook()), Queued: s.reader.last.Queued,
	}
	switch {
	case d.Workers != d.PreviousWorkers:
		d.Reason = l.count.reason
	case d.Limit != d.PreviousLimit:
		d.Reason = l.limit.reason
	default:
		return
	}
	s.last, s.unsent = d, append(s.unsent, d)
	s.decisions[d.Reason]++
	if d.Workers != d.PreviousWorkers || d.Reason != Probe && d.Reason != Restore && !near(d.Limit, d.PreviousLimit) {
		s.recent = push(s.recent, d, keepDecisions)
	}
}

// duration converts seconds, of which a Duration holds some nine billion.
func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, 9e9) * float64(time.Second))
}
