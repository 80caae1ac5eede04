package proxy

import (
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/sock"
)

// watchDelay spares short waits the cost of a goroutine.
const watchDelay = 3 * time.Millisecond

// A watcher is a goroutine that waits for a relay's client to leave.
type watcher struct {
	wanted atomic.Bool
	start  *time.Timer
	done   chan struct{} // gets a value from each goroutine that start has started
}

func (r *relay) present() bool { return r.conn.sock.Presence() == sock.Present }

func (r *relay) watch() {
	w := &r.watcher
	switch {
	case w.wanted.Swap(true):
	case w.start == nil:
		w.done = make(chan struct{})
		w.start = time.AfterFunc(watchDelay, r.awaitDeparture)
	default:
		w.start.Reset(watchDelay)
	}
}

func (r *relay) unwatch() {
	w := &r.watcher
	if w.wanted.Load() && w.wanted.Swap(false) && !w.start.Stop() {
		r.conn.sock.WakeReader()
		<-w.done
	}
}

func (r *relay) awaitDeparture() {
	w := &r.watcher
	for was := sock.Present; was != sock.Gone && w.wanted.Load(); {
		now, err := r.conn.sock.AwaitDeparture(was)
		switch {
		case err != nil:
			continue
		case now == sock.Ended:
			r.x.stop(errEnded)
		default:
			r.x.stop(errGone)
		}
		was = now
	}
	w.done <- struct{}{}
}
