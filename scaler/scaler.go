// Package scaler learns how much work a [limiter.Pool] should let in at once,
// and how many workers pay off, by measuring throughput.
package scaler

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/limiter"
)

// Options configures a [Scaler]. The zero value learns one limit for the pool.
type Options struct {
	// FixedLimit learns no limit: the resources' slots are the limit.
	FixedLimit bool
	// PerResource learns a limit for each resource, and not one for all.
	PerResource bool
	// MinWorkers and MaxWorkers bound the worker count. If they are equal it is
	// not learned.
	MinWorkers, MaxWorkers int
	// Steps restricts the worker count to rungs.
	Steps Steps
	// Interval is the shortest time for which a worker count is measured.
	Interval time.Duration
	// MaxDuration is a service time above which the scaler backs off, whatever
	// throughput says. Zero means none.
	MaxDuration time.Duration
	// Fleet is asked at each look. It is nil if there are no workers to scale.
	Fleet func() Fleet
	// OnDecision is called from Run's goroutine when the limit or the worker
	// count changes. It may be nil.
	OnDecision func(Decision)
}

// A Fleet is the state of the workers.
type Fleet struct {
	Ready, Starting int
	// Ceiling is the most workers that fit now, which stops growth only. Zero
	// means that it is not known.
	Ceiling int
	// Startup is how long a worker takes to become ready.
	Startup time.Duration
}

// A Snapshot is what a scaler knows at one moment.
type Snapshot struct {
	// Target is the worker count to run.
	Target int `json:"target"`
	// Load is the offered work, refusals included, over the most that the pool can do.
	Load float64 `json:"load"`
	// Throughput has the latest rate measured at each size, smallest size first.
	Throughput []Measurement `json:"throughput"`
	// Decisions counts the decisions so far, and Recent has the latest, oldest first.
	Decisions map[Reason]uint64 `json:"decisions"`
	Recent    []Decision        `json:"recent"`
}

// A Measurement is the successes a second at one size: a worker count if that
// is learned, and otherwise a limit.
type Measurement struct {
	Size int     `json:"size"`
	Rate float64 `json:"rate"`
}

// A Scaler steers one pool. It is safe for concurrent use.
type Scaler[T any] struct {
	pool *limiter.Pool[T]
	opts Options
	wake chan struct{}

	mu        sync.Mutex
	successes int
	took      time.Duration
	snapshot  Snapshot
}

// New hooks a scaler to pool and sets the first limit. Run moves it.
func New[T any](pool *limiter.Pool[T], opts Options) *Scaler[T] {
	s := &Scaler[T]{pool: pool, opts: opts, wake: make(chan struct{}, 1)}
	s.snapshot = Snapshot{Target: opts.MinWorkers, Decisions: map[Reason]uint64{}}
	if !opts.FixedLimit {
		pool.SetLearnedLimit(32)
	}
	pool.Hook(func(e limiter.Event[T]) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case e.Kind == limiter.Released && e.Outcome == limiter.Succeeded:
			s.successes++
			s.took += e.Took
		case e.Kind == limiter.Queued && s.snapshot.Target < min(1, opts.MaxWorkers) && len(s.wake) == 0:
			s.wake <- struct{}{}
		}
	})
	return s
}

// Run steers the pool until ctx ends.
func (s *Scaler[T]) Run(ctx context.Context) {
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	d := Decision{Limit: 32, Workers: s.opts.MinWorkers}
	var best time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-s.wake:
		}
		stats := s.pool.Stats()
		s.mu.Lock()
		successes, took := s.successes, s.took
		s.successes, s.took = 0, 0
		s.mu.Unlock()
		d.At, d.PreviousLimit, d.PreviousWorkers, d.Queued = time.Now(), d.Limit, d.Workers, stats.Queued
		d.Throughput, d.Latency = 2*float64(successes), took/time.Duration(max(successes, 1))
		if successes > 0 && (best == 0 || d.Latency < best) {
			best = d.Latency
		}
		switch {
		case !stats.Starved:
			continue
		case d.Workers == 0 && s.opts.MaxWorkers > 0:
			d.Workers, d.Reason = 1, Wake
		case successes > 0 && d.Workers < s.opts.MaxWorkers && s.opts.Fleet != nil && s.opts.Fleet().Starting == 0:
			d.Workers, d.Reason = s.opts.Steps.ladder(1, s.opts.MaxWorkers).toward(d.Workers, d.Workers+1), Trial
		case successes > 0 && !s.opts.FixedLimit && d.Latency < 2*best+2*time.Millisecond:
			d.Limit, d.Reason = min(2*d.Limit, 1<<16), Headroom
			s.pool.SetLearnedLimit(d.Limit)
		default:
			continue
		}
		s.mu.Lock()
		s.snapshot.Target = d.Workers
		s.snapshot.Decisions[d.Reason]++
		s.snapshot.Recent = []Decision{d}
		s.mu.Unlock()
		if s.opts.OnDecision != nil {
			s.opts.OnDecision(d)
		}
	}
}

// Snapshot returns a copy of what the scaler knows.
func (s *Scaler[T]) Snapshot() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.snapshot
	c.Decisions, c.Recent = maps.Clone(c.Decisions), slices.Clone(c.Recent)
	return c
}
