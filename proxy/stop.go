package proxy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/worker"
)

// The ways in which a client leaves. Nobody is told of these.
var (
	errEnded = errors.New("the client's input has ended") // it may still be reading
	errGone  = errors.New("the client is gone")
)

// interruption is how other goroutines tell an exchange that it is no longer wanted.
type interruption struct {
	ctx    context.Context // ends at the first stop
	cancel context.CancelCauseFunc
	stops  atomic.Bool // the same, and cheaper to ask

	mu     sync.Mutex
	why    error
	worker worker.Conn // the connection of the trip under way

	timer *time.Timer // for the deadline; nil if there is none
}

func (i *interruption) init() { i.ctx, i.cancel = context.WithCancelCause(context.Background()) }

// stop records why the request is no longer wanted, and wakes whatever waits on
// its behalf. What follows is for the exchange's own goroutine to decide. The
// first cause stands, except that errEnded gives way to any other.
func (x *exchange) stop(cause error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.why == nil || errors.Is(x.why, errEnded) {
		x.why = cause
	}
	x.stops.Store(true)
	x.cancel(cause)
	x.client.wake()
	if x.worker != nil {
		x.worker.Wake()
	}
}

func (i *interruption) stopped() bool { return i.stops.Load() }

// cause returns why the exchange is no longer wanted, or nil.
func (x *exchange) cause() error {
	if x.server.aborted.Load() {
		return Aborted
	}
	if !x.stopped() {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.why
}

// brokenOff is cause, but nil while the client may still be reading.
func (x *exchange) brokenOff() error {
	if cause := x.cause(); cause != nil && !errors.Is(cause, errEnded) {
		return cause
	}
	return nil
}

// wakeOnStop names the worker's connection that stop must wake, or none.
func (i *interruption) wakeOnStop(conn worker.Conn) {
	i.mu.Lock()
	i.worker = conn
	i.mu.Unlock()
}
