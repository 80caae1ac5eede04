package proxy

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/sock"
)

// A tunnel passes bytes both ways after an upgrade. It ends by stopping its
// exchange, which wakes both directions.
type tunnel struct {
	x    *exchange
	open atomic.Int32 // directions
}

func (r *relay) tunnel(worker sock.Stream) {
	r.unwatch()
	r.deliver()
	t, client := &tunnel{x: &r.x}, r.conn.sock
	t.open.Store(2)
	var upward sync.WaitGroup
	upward.Go(func() { t.pass(client, worker, func(p []byte) bool { return t.write(worker, p) }) })
	t.pass(worker, client, r.write)
	upward.Wait()
	client.OnDeparture(nil)
}

// pass carries one direction, and passes its end on as it came: a close as a
// close, an error as a reset.
func (t *tunnel) pass(from, to sock.Stream, write func([]byte) bool) {
	err := t.copy(from, write)
	last := t.open.Add(-1) == 0
	switch {
	case errors.Is(err, io.EOF):
		to.CloseWrite()
	case err != nil:
		to.Break()
		last = true
	}
	if last {
		t.x.stop(errGone)
		return
	}
	// The other direction may stay silent for ever, so see that this end is still there.
	from.OnDeparture(func(p sock.Presence) {
		if p == sock.Gone {
			t.x.stop(errGone)
		}
	})
}

// copy returns the error that ended reading, or nil if it was writing that failed.
func (t *tunnel) copy(from sock.Stream, write func([]byte) bool) error {
	for t.x.brokenOff() == nil {
		p, err := from.Peek(time.Time{})
		if errors.Is(err, sock.ErrWoken) {
			continue
		}
		if err != nil || !write(p) {
			return err
		}
		from.Discard(len(p))
	}
	return nil
}

// write waits for the worker for as long as it takes.
func (t *tunnel) write(worker sock.Stream, p []byte) bool {
	for {
		rest, err := worker.Write(p, time.Time{})
		if p = rest; !errors.Is(err, sock.ErrWoken) || t.x.brokenOff() != nil {
			return err == nil
		}
	}
}
