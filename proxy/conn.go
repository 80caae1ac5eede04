package proxy

import (
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

const (
	// headTimeout runs from the first byte of a request, or of a TLS handshake.
	headTimeout = 10 * time.Second
	// idleTimeout is longer than that of the common load balancers, so that they
	// close first, and never send a request into a closing connection.
	idleTimeout = 15 * time.Minute
	// lastCall is how long an idle connection stays open at shutdown, for a request
	// that is already on its way. It is also how long a new one is not taken for idle.
	lastCall = 250 * time.Millisecond
	// hurriedCall is the same for a connection that must make room for another.
	hurriedCall = 5 * time.Millisecond
	// lingerPause and lingerLimit bound the reading of input that nobody wants.
	lingerPause = time.Second
	lingerLimit = 30 * time.Second
)

const errNotTLS http1.Error = "this port speaks TLS: use https"

// A conn is a client's connection. It is all that an idle one holds.
type conn struct {
	server  *Server
	raw     *sock.Conn
	sock    sock.Stream // raw, or TLS over it
	peer    peer
	verdict error // if set, what its first request is refused with

	idleSince atomic.Int64 // in Unix nanoseconds; zero while it has a request
	evicted   atomic.Bool
	stirred   atomic.Pointer[chan struct{}] // how to wake it once it speaks HTTP/2
}

// serve answers the connection's requests until it ends.
func (c *conn) serve(since time.Time) {
	defer c.server.crowd.leave(c)
	defer func() { c.sock.Close() }()
	if c.server.opts.TLS != nil && !(c.awaitRequest(since) && c.secure()) {
		return
	}
	for !since.IsZero() && c.awaitRequest(since) {
		r, ok := c.server.relays.Get().(*relay)
		if !ok {
			r = newRelay(c.server)
		}
		since = r.serve(c)
	}
}

// secure makes the TLS handshake, and reports whether to go on.
func (c *conn) secure() bool {
	const handshakeRecord = 22
	if p, _ := c.raw.Peek(time.Time{}); p[0] != handshakeRecord {
		c.verdict = errNotTLS
		return true
	}
	secure, err := sock.Handshake(c.raw, tls.Server, c.server.opts.TLS, time.Now().Add(headTimeout))
	if err != nil {
		c.server.log.Debug("a TLS handshake failed", "peer", c.peer.address, "error", err)
		return false
	}
	c.sock, c.peer.scheme = secure, "https"
	return true
}

// wake has the connection look again at the server's state and its own.
func (c *conn) wake() {
	c.raw.Wake()
	if stirred := c.stirred.Load(); stirred != nil {
		select {
		case *stirred <- struct{}{}:
		default:
		}
	}
}

// notice returns how much longer the connection may stay without a request, if it must go soon.
func (c *conn) notice() (time.Duration, bool) {
	if c.evicted.Load() {
		return hurriedCall, true
	}
	return lastCall, c.verdict != nil || c.server.closed.Load()
}

// hurry brings a deadline forward if the connection is over the limit.
func (c *conn) hurry(by time.Time) time.Time {
	if c.evicted.Load() || c.verdict != nil {
		notice, _ := c.notice()
		return earlier(by, time.Now().Add(notice))
	}
	return by
}

// awaitRequest reports whether the first byte of another request has come.
func (c *conn) awaitRequest(idleSince time.Time) bool {
	for by := idleSince.Add(idleTimeout); ; {
		if notice, leaving := c.notice(); leaving {
			by = earlier(by, time.Now().Add(notice))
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

// readHead reads the head of x's request.
func (c *conn) readHead(x *exchange) error {
	for by := x.arrived.Add(headTimeout); ; {
		by = c.hurry(by)
		p, err := c.sock.Peek(by)
		switch {
		case err == nil:
		case errors.Is(err, sock.ErrTimeout):
			return ClientTimeout
		case !errors.Is(err, sock.ErrWoken):
			return errGone
		case c.server.aborted.Load():
			return Aborted
		}
		n, done, err := x.feedHead(p)
		c.sock.Discard(n)
		if done || err != nil {
			return err
		}
	}
}

// linger ends a connection on which the client may still be sending. Closing it
// at once would reset it, and could destroy an answer that has not been read.
func (c *conn) linger() {
	for end, open := time.Now().Add(lingerLimit), c.sock.CloseWrite(); open && !c.server.expired.Load(); {
		end = c.hurry(end)
		p, err := c.raw.Peek(earlier(end, time.Now().Add(lingerPause)))
		c.raw.Discard(len(p))
		open = err == nil || errors.Is(err, sock.ErrWoken)
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
