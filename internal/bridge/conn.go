// Package bridge gives an [http.RoundTripper] the looks of a worker's HTTP/1.1
// connection. A worker that speaks another protocol so needs no second copy of
// the rules for sending, waiting and relaying.
package bridge

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/weir/weir/internal/sock"
)

// A Target takes one request.
type Target interface {
	http.RoundTripper
	// Release is called in place of RoundTrip if no request comes.
	Release()
}

// A Conn carries one request. Its methods are those of [sock.Conn].
type Conn struct {
	ctx   context.Context // ends at Close
	close context.CancelFunc

	up, down chan []byte
	unread   []byte
	failure  error // set before down is closed

	wakeReader, wakeWriter chan struct{}
}

// Open returns a connection to target.
func Open(target Target) *Conn {
	c := &Conn{
		up: make(chan []byte, 1), down: make(chan []byte, 1),
		wakeReader: make(chan struct{}, 1), wakeWriter: make(chan struct{}, 1),
	}
	c.ctx, c.close = context.WithCancel(context.Background())
	go func() {
		defer close(c.down)
		c.failure = c.translate(target)
	}()
	return c
}

// Peek returns the next bytes of the answer.
func (c *Conn) Peek(by time.Time) ([]byte, error) {
	if len(c.unread) > 0 {
		return c.unread, nil
	}
	var open bool
	select {
	case c.unread, open = <-c.down:
	case <-c.wakeReader:
		return nil, sock.ErrWoken
	case <-at(by):
		return nil, sock.ErrTimeout
	}
	switch {
	case open:
		return c.unread, nil
	case c.failure != nil:
		return nil, c.failure
	}
	return nil, io.EOF
}

// Discard drops n bytes of what Peek returned.
func (c *Conn) Discard(n int) { c.unread = c.unread[n:] }

// Buffered returns how many bytes Peek has ready.
func (c *Conn) Buffered() int {
	if len(c.unread) == 0 && len(c.down) > 0 {
		c.unread = <-c.down
	}
	return len(c.unread)
}

// TryWrite takes all of p if it can at once, and else none.
func (c *Conn) TryWrite(p []byte) ([]byte, error) {
	if len(c.up) > 0 {
		return p, nil
	}
	return c.Write(p, time.Time{})
}

// Write takes all of p, or fails and takes none.
func (c *Conn) Write(p []byte, by time.Time) ([]byte, error) {
	select {
	case c.up <- bytes.Clone(p):
		return nil, nil
	case <-c.wakeWriter:
		return p, sock.ErrWoken
	case <-at(by):
		return p, sock.ErrTimeout
	}
}

// WakeReader wakes Peek.
func (c *Conn) WakeReader() { nudge(c.wakeReader) }

// Wake wakes Peek and Write.
func (c *Conn) Wake() {
	nudge(c.wakeReader)
	nudge(c.wakeWriter)
}

// CloseWrite cuts the request's body.
func (c *Conn) CloseWrite() bool {
	close(c.up)
	return true
}

// Close cancels the request, and returns when the target has given it up.
func (c *Conn) Close() {
	c.close()
	for range c.down {
	}
}

// receive is the far end of Write. It gives up when quit is closed.
func (c *Conn) receive(quit <-chan struct{}) ([]byte, error) {
	select {
	case p, open := <-c.up:
		if open {
			return p, nil
		}
		return nil, io.ErrUnexpectedEOF
	case <-c.ctx.Done():
	case <-quit:
	}
	return nil, net.ErrClosed
}

// send is the far end of Peek. It takes p over.
func (c *Conn) send(p []byte) error {
	select {
	case c.down <- p:
		return nil
	case <-c.ctx.Done():
		return net.ErrClosed
	}
}

func at(by time.Time) <-chan time.Time {
	if by.IsZero() {
		return nil
	}
	return time.After(time.Until(by))
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
