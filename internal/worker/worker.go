package worker

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/process"
	"github.com/weir/weir/limiter"
)

// A Worker is one server that takes requests. Its methods are for whoever holds
// a lease on it, and are safe for concurrent use.
type Worker struct {
	// These do not change once the worker has been launched or addressed.
	pool        *Pool
	log         *slog.Logger
	at          Upstream
	conns       *conns
	born        time.Time
	group       *process.Group // nil unless it is spawned
	runner      *runner        // nil unless it stands for an Exec command
	index, port int
	allowance   allowance

	requests atomic.Int64
	conduct  conduct

	// The pool's goroutine owns the rest.
	state     State
	since     time.Time                  // when it entered that state
	resource  *limiter.Resource[*Worker] // nil until it is first ready
	stopWatch context.CancelFunc         // ends the goroutine that probes it
	// reason is why it is going or, while it is in service, why it is due for replacement.
	reason                 Reason
	predecessor, successor *Worker       // set while one is starting to replace the other
	unusedBefore           time.Duration // by its predecessor, so that recycling keeps no pool awake
	signalled              time.Time
	killed                 bool
	memory                 uint64
}

// Host returns the Host header for a request that came without one, and whether
// it is to replace that of every request.
func (w *Worker) Host() (host string, always bool) {
	switch {
	case w.at.Secure != "":
		return strings.TrimSuffix(w.at.Secure, ":443"), true
	case w.group == nil && w.at.Network == "tcp":
		return w.at.Address, false
	}
	return "localhost", false
}

// Unreachable reports a failed dial. The worker gets no more requests until it
// accepts connections again.
func (w *Worker) Unreachable(err error) {
	w.pool.do(func() { w.pool.unreachable(w, err) })
}

// Survived reports whether the worker is still alive after a connection to it
// broke, which takes from 20 ms to a second. If not, it gets no more requests.
// An Exec command never survives its request, and so is never run twice.
func (w *Worker) Survived() bool {
	if w.runner != nil {
		return false
	}
	err := w.pulse()
	if err != nil {
		w.Unreachable(err)
	}
	return err == nil
}

// Cancels reports whether closing a connection is known to end its work.
func (w *Worker) Cancels() bool { return w.runner != nil }

// Hung reports that the worker has not answered in time. A spawned one gets no
// more requests, finishes its others and is replaced.
func (w *Worker) Hung() { w.condemn(Hung) }

// Abandoned is like Hung, for a worker that keeps working for a client that has left.
func (w *Worker) Abandoned() { w.condemn(Abandoned) }

func (w *Worker) condemn(reason Reason) {
	if w.group != nil {
		w.pool.do(func() { w.pool.stuck(w, reason) })
	}
}

// inService reports whether the worker takes requests or is expected to.
func (w *Worker) inService() bool { return w.state != Draining && w.state != stopped }

// counts reports whether the worker counts towards the target, which a
// replacement does only once its predecessor has left.
func (w *Worker) counts() bool {
	return w.inService() && (w.predecessor == nil || !w.predecessor.inService())
}

// worked reports whether the worker has had the chance to grow.
func (w *Worker) worked() bool {
	return w.requests.Load() > 0 || w.pool.opts.Kind == Background && time.Since(w.born) > provenAfter
}

// usage returns the worker's leases, and for how long it has had none.
func (w *Worker) usage() (leases int, unused time.Duration) {
	if w.resource == nil {
		return 0, 0
	}
	stats := w.resource.Stats()
	if w.requests.Load() == 0 && stats.Leases == 0 {
		stats.Unused += w.unusedBefore
	}
	return stats.Leases, stats.Unused
}
