package limiter

import "errors"

// The reasons for which a pool refuses a request. Test for them with [errors.Is].
var (
	// ErrBusy means that no slot was free for a caller that would not wait.
	ErrBusy = errors.New("limiter: no free slot")
	// ErrQueueFull means that the queue had no room, or gave the request's
	// place to one that it would serve sooner.
	ErrQueueFull = errors.New("limiter: queue is full")
	// ErrQueueTimeout means that the request waited for Options.QueueTimeout.
	ErrQueueTimeout = errors.New("limiter: timed out in the queue")
	// ErrTenantLimit comes with ErrQueueFull or ErrQueueTimeout when the
	// request's tenant was at Options.TenantLimit.
	ErrTenantLimit = errors.New("limiter: tenant is at its limit")
	// ErrClosed means that the pool has been closed.
	ErrClosed = errors.New("limiter: pool is closed")
	// ErrAborted is the cause of an abort that was given none.
	ErrAborted = errors.New("limiter: aborted")
)
