package jobs

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/internal/pause"
	"github.com/weir/weir/proxy"
)

const (
	// The pause before a retry doubles from firstBackoff to lastBackoff, with jitter.
	firstBackoff = time.Second
	lastBackoff  = 5 * time.Minute
	// interruptionPause keeps a job from spinning on a pool that refuses at once.
	interruptionPause = 100 * time.Millisecond
)

// A phase is what a task is doing.
type phase uint8

const (
	queued  phase = iota // for a slot, or for the disk: either way it fills its line's window
	running              // has had a slot, and its answer is not yet stored
	resting              // before a retry
)

var errRetry = errors.New("the job failed, and has a retry left")

// A task is a job in memory, from when it is taken until it has ended.
type task struct {
	*Queue
	line *line
	job  id

	wanted context.Context // ends when the job is deleted
	abort  context.CancelFunc
	phase  phase // guarded by Queue.mu
}

// run sees the job to its end. When ctx ends, it finishes only a run that has begun.
func (t *task) run(ctx context.Context, replay Replayer) {
	defer t.leave()
	patient, cancel := context.WithCancel(t.wanted)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	for setbacks := 0; ctx.Err() == nil; {
		r, err := t.store.get(t.job)
		if err == nil && !r.ended() {
			err = t.attempt(patient, r, replay)
		}
		next, wait := queued, interruptionPause
		switch {
		case err == nil, errors.Is(err, errNoJob), t.wanted.Err() != nil:
			return
		case errors.Is(err, proxy.ErrInterrupted):
		case errors.Is(err, errRetry):
			next, wait = resting, backoff(r.Failures)
		case errors.Is(err, errDamaged): // the id lets an operator delete it
			t.log.Error("cannot read a job, which stays in the store", "job", t.job.String(), "error", err)
			next, wait = resting, backoff(setbacks)
			setbacks++
		default:
			t.complain("cannot store a job's answer, so the job will run again", err)
			wait = backoff(setbacks)
			setbacks++
		}
		t.enter(next)
		if !pause.For(patient, wait) {
			return
		}
		t.enter(queued)
	}
}

// attempt runs the job once, and stores what came of it.
func (t *task) attempt(patient context.Context, r record, replay Replayer) error {
	request, err := t.store.open(r.Message)
	if err != nil {
		return err
	}
	defer request.Close()
	ctx, withdraw := context.WithCancel(t.wanted)
	defer withdraw()
	begun := context.AfterFunc(patient, withdraw)
	defer begun()

	var answer *draft
	outcome, err := replay(ctx, proxy.Replay{
		Origin: r.Origin, Request: request,
		Started: func() {
			begun()
			t.enter(running)
		},
		Answer: func() io.Writer {
			answer.discard()
			answer = t.store.draft(2 * t.store.size)
			return answerWriter{answer}
		},
	})
	switch {
	case err != nil:
	case outcome.Failed && r.Failures < outcome.Retries:
		r.Failures++
		if err = t.save(patient, r); err == nil {
			err = errRetry
		}
	default:
		if err = answer.sync(); err == nil {
			err = t.save(patient, record{lineName: r.lineName, Failures: r.Failures, Ended: time.Now().UTC(), Message: answer.message})
		}
	}
	if err != nil {
		answer.discard()
		return err
	}
	t.tally(outcome)
	return nil
}

// save outlasts a full disk, so that the work need not be done again.
func (t *task) save(patient context.Context, r record) error {
	for tries := 0; ; tries++ {
		err := t.replace(t.job, &r)
		if !noRoom(err) {
			return err
		}
		t.complain("cannot store a job's answer yet", err)
		if t.enter(queued); !pause.For(patient, backoff(min(tries, 3))) {
			return err
		}
	}
}

// An answerWriter has an answer that could never fit replaced by a refusal.
type answerWriter struct{ *draft }

func (w answerWriter) Write(p []byte) (int, error) {
	n, err := w.draft.Write(p)
	if errors.Is(err, errTooLarge) {
		err = proxy.JobsFull
	}
	return n, err
}

func backoff(earlier int) time.Duration {
	d := min(firstBackoff<<min(earlier, 20), lastBackoff)
	return d + rand.N(d/4)
}

func (t *task) enter(next phase) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.line.phases[t.phase]--
	t.line.phases[next]++
	t.phase = next
	t.stir()
}

func (t *task) tally(outcome proxy.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if outcome.Failed {
		t.line.failed++
	} else {
		t.line.succeeded++
	}
}

func (t *task) leave() {
	t.abort()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.line.phases[t.phase]--
	delete(t.line.taken, t.job)
	t.stir()
}
