package proxy

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

// patienceAfterAnswer is how long a worker that has answered may leave the rest
// of a request unread before weir takes it that it wants no more.
const patienceAfterAnswer = time.Second

// An upload sends what remains of a request while its answer is awaited, since a
// worker may answer, or echo, before it has read everything.
type upload struct {
	*trip
	answered atomic.Bool // the answer is complete
	halted   atomic.Bool
	done     chan struct{}

	// Valid once done is closed.
	whole  bool
	ended  time.Time     // when the worker last took anything
	waited time.Duration // for the client
}

// send writes the request, if it can at once, and else leaves the rest to an upload.
func (t *trip) send() error {
	b := &t.body
	t.out = t.appendRequestHead(t.out[:0], t.slot.Value)
	later := b.ahead.blocks
	if b.ahead.size <= batchSize {
		for _, block := range later {
			t.out = t.appendPiece(t.out, block.data, false)
		}
		t.out, later = t.appendPiece(t.out, nil, b.atHand), nil
	}
	rest, err := t.conn.TryWrite(t.out)
	if err != nil && len(rest) == len(t.out) {
		return errUnsent
	}
	if len(rest) > 0 || len(later) > 0 || !b.atHand {
		t.client.unwatch()
		t.upload = &upload{trip: t, done: make(chan struct{})}
		go t.upload.run(rest, later)
	}
	return nil
}

func (t *trip) appendPiece(dst, piece []byte, last bool) []byte {
	dst = http1.AppendContent(t.server.budget.grow(dst, len(piece)), t.request.Length, piece)
	if last {
		dst = http1.AppendEnd(dst, t.request.Length, t.client.trailer())
	}
	return dst
}

// run sends the rest of the first write, the blocks that were read ahead, and what has yet to be read.
func (u *upload) run(rest []byte, blocks []*block) {
	u.ended = time.Now()
	ok := u.write(rest)
	for i, block := range blocks {
		ok = ok && u.writePiece(block.data, u.body.atHand && i == len(blocks)-1)
	}
	u.whole = ok && (u.body.atHand || u.stream())
	conn := u.conn // once done is closed, the trip may move on
	close(u.done)
	conn.WakeReader() // the worker's time begins now
}

// stream passes the body on as it comes, and reports whether all of it went.
func (u *upload) stream() bool {
	gap := longestGap // a body of unknown length may be a conversation
	if u.request.Length > 0 {
		gap = clientGap
	}
	for !u.halted.Load() {
		if u.trickles() {
			u.out = u.server.budget.shrink(u.out)
		}
		u.lull.begin(u.slot, gap)
		waited, err := u.readPiece(time.Time{})
		u.lull.end(err != nil)
		u.waited += waited
		last := errors.Is(err, io.EOF)
		if errors.Is(err, sock.ErrWoken) {
			err = u.cause()
		}
		if err != nil && !last {
			u.stop(err)
			u.conn.CloseWrite() // the worker may be waiting for the rest
			u.ended = time.Now()
			return false
		}
		if ok := u.writePiece(u.body.piece, last); !ok || last {
			return ok
		}
		if moved, stuck := u.client.passUp(u.conn); moved > 0 {
			u.body.pace.keptUp(0, int(moved))
			if !u.write(stuck) {
				return false
			}
		}
	}
	return false
}

func (u *upload) writePiece(piece []byte, last bool) bool {
	if u.request.Length == http1.Chunked {
		u.out = u.appendPiece(u.out[:0], piece, last)
		piece = u.out
	}
	return u.write(piece)
}

// write reports whether p went. If it did not, the answer will say why.
func (u *upload) write(p []byte) bool {
	for len(p) > 0 {
		u.ended = time.Now()
		by := after(u.ended, u.route.Timeout)
		if u.answered.Load() {
			by = u.ended.Add(patienceAfterAnswer)
		}
		rest, err := u.conn.Write(p, by)
		moved := len(rest) < len(p)
		if p = rest; errors.Is(err, sock.ErrWoken) && !u.halted.Load() || errors.Is(err, sock.ErrTimeout) && moved {
			continue
		}
		if err != nil {
			return false
		}
		u.ended = time.Now()
	}
	return true
}

// running is false for no upload.
func (u *upload) running() bool {
	if u == nil {
		return false
	}
	select {
	case <-u.done:
		return false
	default:
		return true
	}
}

// finish waits for a worker that has answered to take the rest of the request.
func (u *upload) finish() {
	u.answered.Store(true)
	u.conn.Wake()
	<-u.done
}

// halt ends the upload wherever it is.
func (u *upload) halt() {
	if u.running() {
		u.halted.Store(true)
		u.client.wake()
		u.finish()
	}
}

// after adds a timeout for which zero means none.
func after(t time.Time, timeout time.Duration) time.Time {
	if timeout == 0 {
		return time.Time{}
	}
	return t.Add(timeout)
}
