// Package sock is a stream socket made cheap enough for a relay.
//
// It differs from the [net.Conn] that it wraps in four ways. A connection that
// waits holds no buffer. Deadlines are arguments, and cost nothing until they
// come near. Another goroutine can wake a blocked call without harming the
// connection. And a peer's departure can be seen without reading what it sent.
//
// One goroutine may read while another writes. Close must come after both.
package sock

import (
	"cmp"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// Socket is what [*net.TCPConn] and [*net.UnixConn] have in common.
type Socket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// A Conn is a connected socket.
type Conn struct {
	socket Socket
	raw    syscall.RawConn // for calls that wait
	fd     uintptr         // for those that do not; valid until Close
	broken atomic.Bool
	in     input
	out    deadline
}

// input is what a read shares with its callback, which is made once because a
// closure for each call would allocate.
type input struct {
	deadline
	window
	err      error
	callback func(fd uintptr) bool

	asking   bool // the callback is to send question first
	question []byte
}

// New takes over a TCP or Unix connection.
func New(conn net.Conn) (*Conn, error) {
	socket, ok := conn.(Socket)
	if !ok {
		return nil, errors.Join(errors.New("sock: not a TCP or Unix connection"), conn.Close())
	}
	raw, err := socket.SyscallConn()
	c := &Conn{socket: socket, raw: raw}
	if err == nil {
		err = raw.Control(func(fd uintptr) { c.fd = fd })
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c.in.callback = c.in.onReadable
	c.in.side, c.out.side = side{socket, false}, side{socket, true}
	return c, nil
}

// Peek returns the bytes that have arrived and are not yet discarded, waiting
// for some if there are none. It fails with [io.EOF] at their end, [ErrTimeout]
// after by (unless that is zero), [ErrWoken], or the socket's error.
func (c *Conn) Peek(by time.Time) ([]byte, error) {
	in := &c.in
	if len(in.data) > 0 {
		return in.data, nil
	}
	if err := in.wait(by, c.raw, in.callback); err != nil {
		return nil, err
	}
	return in.data, in.err
}

// Ask is TryWrite to a peer that speaks only in reply. If all of p goes, it waits
// for the reply, which Peek then has, and so spares the read that would find
// nothing yet. It is blind to what the peer did before, such as closing, so by
// should be soon. That passing, or a wake-up, ends it without an error.
func (c *Conn) Ask(p []byte, by time.Time) ([]byte, error) {
	in := &c.in
	in.asking, in.question = true, p
	_ = in.wait(by, c.raw, in.callback) // if it matters, Peek will meet it again
	asked, rest := !in.asking, in.question
	in.asking, in.question = false, nil
	switch {
	case !asked:
		return c.TryWrite(p)
	case len(rest) > 0:
		return rest, in.err
	}
	return nil, nil
}

func (in *input) onReadable(fd uintptr) bool {
	if in.asking {
		in.asking = false
		in.question, in.err = sendSome(fd, in.question)
		return len(in.question) > 0
	}
	buffer := newBuffer()
	n, errno := receive(fd, buffer[:], 0)
	switch {
	case errno != 0:
		in.err = errno
	case n == 0:
		in.err = io.EOF
	default:
		in.buffer, in.data, in.err = buffer, buffer[:n], nil
		return true
	}
	buffers.Put(buffer)
	return errno != syscall.EAGAIN
}

// Discard drops the first n bytes of what Peek returned, and ends the use of that slice.
func (c *Conn) Discard(n int) { c.in.discard(n) }

// Buffered returns how many bytes Peek has ready.
func (c *Conn) Buffered() int { return len(c.in.data) }

// Silent reports whether the connection is open and has nothing to read.
func (c *Conn) Silent() bool {
	var one [1]byte
	_, errno := receive(c.fd, one[:], syscall.MSG_PEEK)
	return errno == syscall.EAGAIN && len(c.in.data) == 0
}

// TryWrite writes as much of p as the socket takes without waiting, and returns the rest.
func (c *Conn) TryWrite(p []byte) ([]byte, error) { return sendSome(c.fd, p) }

// Write writes p. If it fails, for the same reasons as Peek, it returns the rest.
func (c *Conn) Write(p []byte, by time.Time) ([]byte, error) { return c.write(p, by, c.TryWrite) }

func (c *Conn) write(p []byte, by time.Time, try func([]byte) ([]byte, error)) ([]byte, error) {
	rest, err := try(p)
	if len(rest) == 0 || err != nil {
		return rest, err
	}
	waitErr := c.out.wait(by, c.raw, func(uintptr) bool {
		rest, err = try(rest)
		return len(rest) == 0 || err != nil
	})
	return rest, cmp.Or(waitErr, err)
}

func sendSome(fd uintptr, p []byte) ([]byte, error) {
	for len(p) > 0 {
		n, errno := send(fd, p)
		if errno == syscall.EAGAIN {
			break
		}
		if errno != 0 {
			return p, errno
		}
		p = p[n:]
	}
	return p, nil
}

// Break has Close reset a TCP connection, so that its peer sees an error and
// not an end. Any goroutine may call it.
func (c *Conn) Break() {
	c.broken.Store(true)
	if tcp, ok := c.socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // fails only if the connection is closed already
	}
}

// CloseWrite tells the peer that nothing more will come, and reports whether it
// could. A broken connection must not seem to end well, so there it does nothing.
func (c *Conn) CloseWrite() bool { return !c.broken.Load() && c.socket.CloseWrite() == nil }

// Close closes the connection.
func (c *Conn) Close() { _ = c.socket.Close() }
