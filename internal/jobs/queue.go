// Package jobs stores requests that prefer respond-async, runs them later
// through the proxy, and keeps their answers.
//
// The store (store.go) is the truth: a job is in it before its client hears 202,
// and its request gives way to its answer in one commit. A weir that is killed
// therefore runs again whatever had not ended. Memory holds only the few jobs at
// the head of each route's line (run.go), however long that is.
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/status"
)

// Options configures a [Queue].
type Options struct {
	// Dir is the store's folder, which is made if need be.
	Dir string
	// TTL is how long an answer is kept.
	TTL time.Duration
	// MaxSize is the bytes of requests and answers at which new jobs are refused.
	MaxSize int64
	// Pools names the pools. A job of one that is gone is counted under the first.
	Pools []string
}

// A Queue is the jobs of one weir. It is a [proxy.JobStore].
type Queue struct {
	opts  Options
	log   *slog.Logger
	store *store

	stirred  chan struct{} // has Run look for jobs to take
	halted   chan struct{} // closed when no job will end any more
	troubles rate.Sometimes

	mu       sync.Mutex
	lines    map[lineName]*line
	watchers map[id][]chan struct{} // closed when the job ends or goes
	dirty    bool                   // something was deleted since the last scrub began
}

// A line is the jobs of one route. Each has its own, so that a route at its cap holds up no other.
type line struct {
	pool              string // under which it is counted
	open, kept        int    // jobs that have not ended, and that have
	succeeded, failed uint64

	taken  map[id]*task // the open jobs that are in memory
	phases [resting + 1]int
}

// Open opens the store. No job runs until [Queue.Run].
func Open(opts Options, log *slog.Logger) (q *Queue, err error) {
	q = &Queue{
		opts: opts, log: log,
		stirred: make(chan struct{}, 1), halted: make(chan struct{}), troubles: rate.Sometimes{First: 3, Interval: 10 * time.Second},
		lines: map[lineName]*line{}, watchers: map[id][]chan struct{}{},
		dirty: true, // the last weir may have been killed
	}
	waiting := 0
	q.store, err = openStore(opts.Dir, opts.MaxSize, func(r record) {
		q.count(r, 1)
		if !r.ended() {
			waiting++
		}
	})
	if err != nil {
		return nil, err
	}
	log.Info("the job store is open", "waiting", waiting)
	return q, nil
}

// Close closes the store, once Run has returned and the proxy has shut down.
func (q *Queue) Close() {
	if err := errors.Join(q.scrub(context.Background(), 0), q.store.bolt.Close()); err != nil {
		q.log.Error("cannot close the job store", "error", err)
	}
}

// line must be called with q.mu held.
func (q *Queue) line(name lineName) *line {
	l := q.lines[name]
	if l == nil {
		l = &line{pool: q.opts.Pools[max(0, slices.Index(q.opts.Pools, name.Pool))], taken: map[id]*task{}}
		q.lines[name] = l
	}
	return l
}

// count notes that a record has come into the store (1) or gone from it (-1).
func (q *Queue) count(r record, change int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l := q.line(r.lineName); r.ended() {
		l.kept += change
	} else {
		l.open += change
	}
	q.dirty = q.dirty || change < 0
	q.stir()
}

func (q *Queue) stir() {
	select {
	case q.stirred <- struct{}{}:
	default:
	}
}

// replace is store.replace, with all that follows from it.
func (q *Queue) replace(job id, with *record) error {
	old, err := q.store.replace(job, with)
	if err != nil {
		return err
	}
	if with != nil {
		q.count(*with, 1)
	}
	q.count(old, -1)

	q.mu.Lock()
	defer q.mu.Unlock()
	if taken := q.line(old.lineName).taken; with == nil && taken[job] != nil {
		taken[job].abort()
		delete(taken, job) // now, since its worker may go on for long
	}
	if with == nil || with.ended() {
		for _, watcher := range q.watchers[job] {
			close(watcher)
		}
		delete(q.watchers, job)
	}
	return nil
}

// complain logs a failure of the store's, but not a flood of them.
func (q *Queue) complain(what string, err error) {
	q.troubles.Do(func() { q.log.Error(what, "error", err) })
}

// Status describes the jobs of one pool.
func (q *Queue) Status(pool string) status.Jobs {
	s := status.Jobs{StoreBytes: q.store.used.Load(), MaxBytes: q.opts.MaxSize}
	var names []lineName
	q.mu.Lock()
	for name, l := range q.lines {
		if l.pool == pool {
			names = append(names, name)
			s.Waiting += max(0, l.open-l.phases[running]) // a deleted job may still be running
			s.Running += l.phases[running]
			s.Kept += max(0, l.kept)
			s.Succeeded += l.succeeded
			s.Failed += l.failed
		}
	}
	q.mu.Unlock()
	for _, name := range names {
		_ = q.store.waiting(name, func(oldest id) bool { // Run reports a store that cannot be read
			s.OldestSeconds = max(s.OldestSeconds, time.Since(oldest.accepted()).Seconds())
			return false
		})
	}
	return s
}
