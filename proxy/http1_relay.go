package proxy

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

// A relay is the client of an exchange over HTTP/1.1. A connection borrows one
// for each request.
type relay struct {
	x       exchange
	conn    *conn
	body    http1.Body
	drained atomic.Bool // the whole request has been read
	watcher watcher
	answerWriter
}

func newRelay(s *Server) *relay {
	r := new(relay)
	r.x.init(s, r)
	return r
}

// serve carries one request, and returns about when it ended, or zero if the
// connection cannot take another.
func (r *relay) serve(c *conn) (ended time.Time) {
	x := &r.x
	r.conn = c
	r.answerWriter = answerWriter{staged: r.staged[:0], pace: pace{window: c.server.opts.ClientTimeout}}
	x.begin(&c.peer)

	err := c.readHead(&x.request, x.arrived)
	r.drained.Store(err == nil && x.request.Length == 0)
	c.active.Store(x)
	if err == nil {
		r.body.Reset(http1.Request, x.request.Length)
		err = x.serve()
	}
	reusable := x.finish(err)
	reusable = c.active.Swap(nil) != nil && reusable

	keep := reusable && !r.closing
	if keep {
		ended = x.now
	}
	finished := r.drained.Load() && x.request.Close && c.sock.Buffered() == 0
	if reusable && r.small() {
		c.server.relays.Put(r)
	}
	if !keep && !finished {
		c.linger()
	}
	return ended
}

// small reports whether the relay's heads are of a size that is worth keeping.
func (r *relay) small() bool {
	return r.x.request.Size()+r.x.trip.answer.Size() <= sock.BufferSize
}

func (r *relay) read(dst []byte, by time.Time) ([]byte, error) {
	s := r.conn.sock
	for {
		p, err := s.Peek(by)
		switch err { //nolint:errorlint // sock returns these bare
		case nil:
		case sock.ErrWoken, sock.ErrTimeout:
			return dst, err
		case io.EOF:
			return dst, errEnded
		default:
			return dst, errGone
		}
		n, content, err := r.body.Feed(p)
		dst = append(dst, content...)
		s.Discard(n)
		if r.body.Done() {
			r.drained.Store(true)
			return dst, io.EOF
		}
		if err != nil || s.Buffered() == 0 {
			return dst, err
		}
	}
}

func (r *relay) trailer() *http1.Head { return &r.body.Trailer }

func (r *relay) wake() { r.conn.sock.Wake() }
