package proxy

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

// A relay is the client of an exchange over HTTP/1.1. A connection borrows one
// for each request.
type relay struct {
	x        exchange
	conn     *conn
	body     http1.Body
	drained  atomic.Bool // the whole request has been read
	watched  bool
	departed func(sock.Presence) // r.stopFor, made once
	answerWriter
}

func newRelay(s *Server) *relay {
	r := new(relay)
	r.x.init(s, r)
	r.departed = r.stopFor
	return r
}

// serve carries one request, and returns about when it ended, or zero if the
// connection cannot take another.
func (r *relay) serve(c *conn) (ended time.Time) {
	x := &r.x
	r.conn = c
	r.answerWriter = answerWriter{staged: r.staged[:0], pace: pace{window: c.server.opts.ClientTimeout}}
	x.begin(&c.peer)

	err := c.readHead(x)
	if isPreface(&x.request, err) {
		c.serveHTTP2()
		return time.Time{}
	}
	c.idleSince.Store(0)
	r.drained.Store(err == nil && x.request.Length == 0)
	if err = cmp.Or(c.verdict, err); err == nil {
		r.body.Reset(http1.Request, x.request.Length)
		err = x.serve()
	}
	reusable := x.finish(err)

	c.idleSince.Store(x.now.UnixNano())
	if reusable && !r.closing {
		ended = x.now
	}
	silent := r.drained.Load() && x.request.Close && c.sock.Buffered() == 0
	if reusable {
		x.trim()
		r.staged = c.server.budget.shrink(r.staged)
		c.server.relays.Put(r)
	}
	if ended.IsZero() && !silent {
		c.linger()
	}
	return ended
}

func (r *relay) read(dst []byte, by time.Time) ([]byte, error) {
	s, room := r.conn.sock, dst[len(dst):cap(dst)]
	if plain, ok := s.(*sock.Conn); ok && s.Buffered() == 0 && len(room) > sock.BufferSize && r.body.Left() > worthPassing {
		n, err := plain.Read(room[:min(int64(len(room)), r.body.Left()-1)], by)
		r.body.Skip(int64(n))
		return dst[:len(dst)+n], readError(err)
	}
	for {
		p, err := s.Peek(by)
		if err != nil {
			return dst, readError(err)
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

// readError says what a failure in the middle of a body means.
func readError(err error) error {
	switch {
	case err == nil, errors.Is(err, sock.ErrWoken), errors.Is(err, sock.ErrTimeout):
		return err
	case errors.Is(err, io.EOF):
		return errEnded
	}
	return errGone
}

func (r *relay) trailer() *http1.Head { return &r.body.Trailer }

func (r *relay) wake() { r.conn.sock.Wake() }

func (r *relay) present() bool { return r.conn.sock.Presence() == sock.Present }

func (r *relay) watch() {
	if !r.watched {
		r.watched = true
		r.conn.sock.OnDeparture(r.departed)
	}
}

func (r *relay) unwatch() {
	if r.watched {
		r.watched = false
		r.conn.sock.OnDeparture(nil)
	}
}

func (r *relay) stopFor(p sock.Presence) {
	if p == sock.Ended {
		r.x.stop(errEnded)
	} else {
		r.x.stop(errGone)
	}
}
