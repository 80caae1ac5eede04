package jobs

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/pause"
)

const (
	expiryRest = time.Second
	// expiryBatch is how many answers are deleted together.
	expiryBatch = 256
	// scrubPause holds scrubbing to about 100 MiB of the file a second, and
	// scrubRest to a small share of the time while jobs keep ending.
	scrubPause = 10 * time.Millisecond
	scrubRest  = 5 * time.Second
)

// every repeats a chore until ctx ends.
func (q *Queue) every(ctx context.Context, period time.Duration, chore func() error) {
	for pause.For(ctx, period) {
		if err := chore(); err != nil {
			q.complain("cannot tidy the job store", err)
		}
	}
}

// expire deletes the answers that have had their time.
func (q *Queue) expire(ctx context.Context) error {
	for ctx.Err() == nil {
		jobs, err := q.store.endedBefore(time.Now().Add(-q.opts.TTL), expiryBatch)
		if len(jobs) == 0 {
			return err
		}
		var together errgroup.Group // so that they share commits
		for _, job := range jobs {
			together.Go(func() error { return q.replace(job, nil) })
		}
		if err := together.Wait(); err != nil && !errors.Is(err, errNoJob) {
			return err
		}
	}
	return nil
}

// scrub overwrites what has been deleted, with a pause between its steps.
func (q *Queue) scrub(ctx context.Context, between time.Duration) (err error) {
	if !q.setDirty(false) {
		return nil
	}
	for page := 0; pause.For(ctx, between); {
		if page, err = q.store.scrub(page); err != nil {
			break
		} else if page == 0 {
			return nil
		}
	}
	q.setDirty(true)
	return err
}

func (q *Queue) setDirty(dirty bool) (was bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	was, q.dirty = q.dirty, dirty
	return was
}
