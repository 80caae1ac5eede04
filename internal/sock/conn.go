// Package sock is a stream socket made cheap enough for a relay.
//
// It differs from the [net.Conn] that it wraps in four ways. A connection that
// waits holds no buffer. Deadlines are arguments, and cost nothing until they
// come near. Another goroutine can wake a blocked call without harming the
// connection. And a peer's departure can be seen without reading what it sent.
//
// One goroutine may read while another writes.
package sock

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// BufferSize is the most that one [Conn.Peek] returns.
const BufferSize = 32 << 10

var buffers = sync.Pool{New: func() any { return new([BufferSize]byte) }}

// Socket is what [*net.TCPConn] and [*net.UnixConn] have in common.
type Socket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// A Conn is a connected socket.
type Conn struct {
	socket Socket
	raw    syscall.RawConn
	in     input
	out    output
}

// The callbacks that RawConn takes are made once, and talk through these
// structs, because a closure for each call would allocate.
type input struct {
	deadline
	buffer  *[BufferSize]byte // nil unless data has bytes
	data    []byte
	err     error
	receive func(fd uintptr) bool
	check   func(fd uintptr)
	silent  bool
}

type output struct {
	deadline
	data []byte
	err  error
	send func(fd uintptr)
}

// New takes over a TCP or Unix connection.
func New(conn net.Conn) (*Conn, error) {
	socket, ok := conn.(Socket)
	if !ok {
		return nil, errors.Join(errors.New("sock: not a TCP or Unix connection"), conn.Close())
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &Conn{socket: socket, raw: raw}
	c.in.receive, c.out.send = c.in.onReadable, c.out.onWritable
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
	if err := in.wait(by, c.raw, in.receive); err != nil {
		return nil, err
	}
	return in.data, in.err
}

func (in *input) onReadable(fd uintptr) bool {
	buffer, _ := buffers.Get().(*[BufferSize]byte)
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
func (c *Conn) Discard(n int) {
	in := &c.in
	if in.data = in.data[n:]; len(in.data) == 0 && in.buffer != nil {
		buffers.Put(in.buffer)
		in.buffer, in.data = nil, nil
	}
}

// Buffered returns how many bytes Peek has ready.
func (c *Conn) Buffered() int { return len(c.in.data) }

// Silent reports whether the connection is open and has nothing to read.
func (c *Conn) Silent() bool {
	in := &c.in
	if in.check == nil {
		in.check = func(fd uintptr) {
			var one [1]byte
			_, errno := receive(fd, one[:], syscall.MSG_PEEK)
			in.silent = errno == syscall.EAGAIN
		}
	}
	return len(in.data) == 0 && c.raw.Control(in.check) == nil && in.silent
}

// TryWrite writes as much of p as the socket takes without waiting, and returns the rest.
func (c *Conn) TryWrite(p []byte) ([]byte, error) {
	c.out.data, c.out.err = p, nil
	return c.out.result(c.raw.Control(c.out.send))
}

// Write writes p. If it fails, for the same reasons as Peek, it returns the rest.
func (c *Conn) Write(p []byte, by time.Time) ([]byte, error) {
	p, err := c.TryWrite(p)
	if len(p) == 0 || err != nil {
		return p, err
	}
	out := &c.out
	out.data = p
	return out.result(out.wait(by, c.raw, func(fd uintptr) bool {
		out.onWritable(fd)
		return len(out.data) == 0 || out.err != nil
	}))
}

func (out *output) onWritable(fd uintptr) {
	for len(out.data) > 0 {
		n, errno := send(fd, out.data)
		if errno != 0 {
			if errno != syscall.EAGAIN {
				out.err = errno
			}
			return
		}
		out.data = out.data[n:]
	}
}

func (out *output) result(err error) ([]byte, error) {
	rest := out.data
	out.data = nil
	if err == nil {
		err = out.err
	}
	return rest, err
}

// CloseWrite tells the peer that nothing more will come.
func (c *Conn) CloseWrite() { _ = c.socket.CloseWrite() } // if it fails, so does the next read

// Close closes the connection. Any goroutine may call it, more than once.
func (c *Conn) Close() { _ = c.socket.Close() }

// Reset is Close, but the peer of a TCP connection sees an error, not an end.
func (c *Conn) Reset() {
	if tcp, ok := c.socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // fails only if the connection is closed already
	}
	c.Close()
}
