package proxy

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

const (
	// headTimeout runs from a request's first byte.
	headTimeout = 10 * time.Second
	// idleTimeout is longer than that of the common load balancers, so that they
	// close first, and never send a request into a closing connection.
	idleTimeout = 15 * time.Minute
	// lastCall is how long an idle connection stays open at shutdown, for a
	// request that is already on its way.
	lastCall = 250 * time.Millisecond
	// lingerPause and lingerLimit bound the reading of input that nobody wants.
	lingerPause = time.Second
	lingerLimit = 30 * time.Second
)

// A conn is a client's HTTP/1.1 connection. It is all that an idle one holds.
type conn struct {
	server *Server
	sock   *sock.Conn
	peer   peer
	active atomic.Pointer[exchange] // for Shutdown to abort
}

// serve answers the connection's requests, one after another.
func (c *conn) serve() {
	defer c.server.forget(c)
	for since := time.Now(); !since.IsZero() && c.awaitRequest(since); {
		r, ok := c.server.relays.Get().(*relay)
		if !ok {
			r = newRelay(c.server)
		}
		since = r.serve(c)
	}
}

// awaitRequest reports whether the first byte of another request has come.
func (c *conn) awaitRequest(idleSince time.Time) bool {
	by := idleSince.Add(idleTimeout)
	for closing := false; ; {
		if !closing && c.server.closed.Load() {
			closing, by = true, time.Now().Add(lastCall)
		}
		p, err := c.sock.Peek(by)
		switch {
		case err == nil && string(p) == http1.CRLF: // sent after a body, by some old clients
			c.sock.Discard(len(p))
		case err == nil:
			return true
		case !errors.Is(err, sock.ErrWoken):
			return false
		}
	}
}

// readHead reads a request's head, which began to arrive at start.
func (c *conn) readHead(head *http1.Head, start time.Time) error {
	for {
		p, err := c.sock.Peek(start.Add(headTimeout))
		switch {
		case err == nil:
		case errors.Is(err, sock.ErrTimeout):
			return ClientTimeout
		case !errors.Is(err, sock.ErrWoken):
			return errGone
		case c.server.aborted.Load():
			return Aborted
		}
		n, done, err := head.Feed(p)
		c.sock.Discard(n)
		if done || err != nil {
			return err
		}
	}
}

// linger ends a connection on which the client may still be sending. Closing it
// at once would reset it, and could destroy an answer that has not been read.
func (c *conn) linger() {
	if !c.sock.CloseWrite() {
		return
	}
	for start := time.Now(); time.Since(start) < lingerLimit && !c.server.expired.Load(); {
		p, err := c.sock.Peek(time.Now().Add(lingerPause))
		if err != nil && !errors.Is(err, sock.ErrWoken) {
			return
		}
		c.sock.Discard(len(p))
	}
}
