package jobs

import (
	"context"
	"maps"
	"sync"

	"github.com/weir/weir/proxy"
)

const (
	// window is how many more of a line's jobs wait in the limiter than are running.
	// That is all the scaler sees of a backlog: always enough to double.
	window = 64
	// mostTaken bounds a line's jobs in memory, whatever the limiter lets through.
	// It also keeps an app that fails everything from spending a whole backlog's
	// retries at once.
	mostTaken = 2048
)

// A Replayer runs a job once. See [proxy.Server.Replay].
type Replayer func(context.Context, proxy.Replay) (proxy.Outcome, error)

// Run runs jobs until ctx ends. Then it starts no more, and returns when those
// that have a slot have ended or been aborted by the proxy. The rest stay stored.
func (q *Queue) Run(ctx context.Context, replay Replayer) {
	defer close(q.halted)
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { q.every(ctx, expiryRest, func() error { return q.expire(ctx) }) })
	all.Go(func() { q.every(ctx, scrubRest, func() error { return q.scrub(ctx, scrubPause) }) })
	for ctx.Err() == nil {
		q.mu.Lock()
		lines := maps.Clone(q.lines)
		q.mu.Unlock()
		for name, l := range lines {
			for _, t := range q.take(name, l) {
				all.Go(func() { t.run(ctx, replay) })
			}
		}
		select {
		case <-q.stirred:
		case <-ctx.Done():
		}
	}
}

// take brings as many of a line's oldest jobs into memory as there is room for.
func (q *Queue) take(name lineName, l *line) (tasks []*task) {
	if q.room(l) <= 0 {
		return nil
	}
	// The list may be stale by a commit, so a task reads its job's record again.
	err := q.store.waiting(name, func(job id) bool {
		q.mu.Lock()
		taken := l.taken[job] != nil
		if !taken {
			t := &task{Queue: q, line: l, job: job}
			t.wanted, t.abort = context.WithCancel(context.Background())
			l.taken[job], tasks = t, append(tasks, t)
			l.phases[queued]++
		}
		q.mu.Unlock()
		return taken || q.room(l) > 0
	})
	if err != nil {
		q.complain("cannot read the jobs that are waiting", err)
	}
	return tasks
}

func (q *Queue) room(l *line) int {
	if q.store.overfull() {
		return 0
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return min(window+l.phases[running]-l.phases[queued], min(mostTaken, l.open)-len(l.taken))
}
