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
	verdict error     // if set, what its first request is refused with
	resume  func()    // has the crew call serve
	idleBy  time.Time // when to give up waiting for a request; zero once it is to close

	idleSince atomic.Int64 // in Unix nanoseconds; zero while it has a request
	evicted   atomic.Bool
	stirred   atomic.Pointer[chan struct{}] // how to wake it once it speaks HTTP/2
}

// serve answers the connection's requests until it has to wait for one, or ends.
func (c *conn) serve() {
	for !c.idleBy.IsZero() {
		if notice, leaving := c.notice(); leaving {
			c.idleBy = earlier(c.idleBy, time.Now().Add(notice))
		}
		switch p, err := c.sock.Poll(c.idleBy, c.resume); {
		case err == nil:
			c.idleBy = c.take(p)
		case errors.Is(err, sock.ErrParked):
			return
		case !errors.Is(err, sock.ErrWoken):
			c.idleBy = time.Time{}
		}
	}
	c.sock.Close()
	c.server.crowd.leave(c)
}

// take deals with what begins with p, and returns the next idleBy.
func (c *conn) take(p []byte) time.Time {
	const handshakeRecord = 22
	switch {
	case c.server.opts.TLS != nil && c.peer.scheme != "https":
		if p[0] == handshakeRecord {
			return c.secure()
		}
		c.verdict = errNotTLS
	case string(p) == http1.CRLF: // sent after a body, by some old clients
		c.sock.Discard(len(p))
		return c.idleBy
	}
	r, ok := c.server.relays.Get().(*relay)
	if !ok {
		r = newRelay(c.server)
	}
	if ended := r.serve(c); !ended.IsZero() {
		return ended.Add(idleTimeout)
	}
	return time.Time{}
}

// secure makes the TLS handshake, and returns the next idleBy.
func (c *conn) secure() time.Time {
	secure, err := sock.Handshake(c.raw, tls.Server, c.server.opts.TLS, time.Now().Add(headTimeout))
	if err != nil {
		c.server.log.Debug("a TLS handshake failed", "peer", c.peer.address, "error", err)
		return time.Time{}
	}
	c.sock, c.peer.scheme = secure, "https"
	return c.idleBy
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
		if len(p) < sock.BufferSize { // the rest may be long in coming
			x.request.Compact()
		}
	}
}

// write waits for the client to take p, while it keeps its pace and brokenOff
// says nothing against it. Otherwise it resets the connection, so that the kernel
// too lets go of the answer.
func (c *conn) write(p []byte, pace *pace, brokenOff func() error) bool {
	size := len(p)
	p, _ = c.sock.TryWrite(p) // most often that is all, and needs no clock. An error will come again
	pace.keptUp(0, size-len(p))
	for len(p) > 0 {
		start := time.Now()
		rest, err := c.sock.Write(p, pace.by(start))
		if errors.Is(err, sock.ErrTimeout) {
			rest, err = c.sock.TryWrite(rest) // the kernel wakes a writer only for much room
		} else if errors.Is(err, sock.ErrWoken) {
			err = brokenOff()
		}
		if !pace.keptUp(time.Since(start), len(p)-len(rest)) && len(rest) > 0 || err != nil {
			c.sock.Break()
			return false
		}
		p = rest
	}
	return true
}

// linger ends a connection on which the client may still be sending. Closing it
// at once would reset it, and could destroy an answer that has not been read.
func (c *conn) linger() {
	for end, open := time.Now().Add(lingerLimit), c.sock.CloseWrite(); open && !c.server.expired.Load(); {
		end = c.hurry(end)
		p, err := c.raw.Peek(earlier(end, time.Now().Add(lingerPause)))
		c.raw.Discard(len(p))
		open = err == nil && time.Now().Before(end) || errors.Is(err, sock.ErrWoken)
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
