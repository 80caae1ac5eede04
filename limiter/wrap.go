package limiter

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// WrapOptions configures a [Func].
type WrapOptions struct {
	// Priority, Tenant, Gate and MinDuration go into the [Request] of each call.
	Priority    int
	Tenant      string
	Gate        *Gate
	MinDuration time.Duration
	// ReleaseBefore gives the slot back before the function runs, so that only
	// starts are limited: by a rate, or by a minimum duration.
	ReleaseBefore bool
}

// A Func is a function that runs within a pool's limits. Several may share a
// pool. It is safe for concurrent use.
type Func[In, Out any] struct {
	run func(context.Context, *call, In) (Out, error)

	mu    sync.Mutex
	calls map[*call]bool // whether it has begun to run
}

type call struct{ cancel context.CancelCauseFunc }

// Wrap limits fn by pool.
func Wrap[T, In, Out any](pool *Pool[T], fn func(context.Context, In) (Out, error), opts WrapOptions) *Func[In, Out] {
	return WrapResource(pool, func(ctx context.Context, _ T, in In) (Out, error) { return fn(ctx, in) }, opts)
}

// WrapResource is [Wrap] for a function that uses the resource.
func WrapResource[T, In, Out any](pool *Pool[T], fn func(context.Context, T, In) (Out, error), opts WrapOptions) *Func[In, Out] {
	f := &Func[In, Out]{calls: map[*call]bool{}}
	f.run = func(ctx context.Context, c *call, in In) (out Out, err error) {
		lease, err := pool.AcquireWith(ctx, Request{
			Priority: opts.Priority, Tenant: opts.Tenant, Gate: opts.Gate, MinDuration: opts.MinDuration, Cancel: c.cancel,
		})
		if err != nil {
			return out, err
		}
		outcome := Failed // stands if fn panics
		defer func() { lease.Finish(Result{Outcome: outcome, Abandoned: ctx.Err() != nil}) }()

		if f.track(c, true); ctx.Err() != nil { // aborted just as it got its slot
			outcome = Unmeasured
			return out, context.Cause(ctx)
		}
		if opts.ReleaseBefore {
			lease.Detach()
		}
		if out, err = fn(ctx, lease.Value, in); err == nil {
			outcome = Succeeded
		} else if ctx.Err() != nil {
			outcome = Unmeasured
		}
		return out, err
	}
	return f
}

// Call acquires a lease, runs the function and releases the lease, after a
// panic too. The error is the function's, or that of [Pool.AcquireWith]. The
// function's context ends when it returns.
func (f *Func[In, Out]) Call(ctx context.Context, in In) (Out, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := &call{cancel}
	f.track(c, false)
	defer f.forget(c)
	return f.run(ctx, c, in)
}

// AbortWaiters makes this function's waiting calls return cause, or [ErrAborted]
// if that is nil. Other users of the pool, and later calls, are not affected.
func (f *Func[In, Out]) AbortWaiters(cause error) { f.abort(cause, false) }

// Abort is AbortWaiters, and also ends the contexts of the calls that are running.
func (f *Func[In, Out]) Abort(cause error) { f.abort(cause, true) }

func (f *Func[In, Out]) abort(cause error, runningToo bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for c, running := range f.calls {
		if runningToo || !running {
			c.cancel(cmp.Or(cause, ErrAborted))
		}
	}
}

func (f *Func[In, Out]) track(c *call, running bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls[c] = running
}

func (f *Func[In, Out]) forget(c *call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.calls, c)
}
