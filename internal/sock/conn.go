// Package sock is a stream socket made cheap enough for a relay.
//
// Unlike a [net.Conn] it knows whether there is anything to read, so it makes no
// system call in vain. A connection that waits holds no buffer, and need not hold
// a goroutine. Deadlines are arguments, and cost nothing until they come near.
// Another goroutine can wake a blocked call without harming the connection. And
// a peer's departure can be seen without reading what it sent.
//
// One goroutine may read while another writes. Close must come after both.
package sock

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Conn is a connected TCP or Unix socket.
type Conn struct {
	fd      int
	peer    netip.AddrPort // zero unless it was accepted over TCP
	unread  window
	in, out side
	broken  atomic.Bool

	mu          sync.Mutex
	key         atomic.Uint64 // with the poller; zero until the first wait
	presence    atomic.Uint32
	onDeparture func(Presence)
}

// New takes over the socket of conn, which it closes.
func New(conn net.Conn) (*Conn, error) {
	defer conn.Close()
	fd, err := duplicate(conn)
	if err != nil {
		return nil, err
	}
	return &Conn{fd: fd}, nil
}

// duplicate returns a descriptor of socket for the poller, which it starts if need be.
func duplicate(socket io.Closer) (fd int, err error) {
	if _, err := thePoller(); err != nil {
		return 0, err
	}
	owner, ok := socket.(syscall.Conn)
	if !ok {
		return 0, errors.New("sock: not a TCP or Unix socket")
	}
	raw, err := owner.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(closed, err)
}

// Peek returns the bytes that have arrived and are not yet discarded, waiting
// for some if there are none. It fails with [io.EOF] at their end, [ErrTimeout]
// after by (unless that is zero), [ErrWoken], or the socket's error.
func (c *Conn) Peek(by time.Time) ([]byte, error) { return c.Poll(by, nil) }

// Poll is Peek, but if resume is not nil it returns [ErrParked] rather than wait.
// The caller must then leave c alone until resume has been called, which may be
// at once, from any goroutine, and must not block.
func (c *Conn) Poll(by time.Time, resume func()) ([]byte, error) {
	for len(c.unread.data) == 0 {
		if err := c.await(&c.in, by, resume); err != nil {
			return nil, err
		}
		buffer := newBuffer()
		n, err := c.receive(buffer[:])
		c.unread = window{buffer, buffer[:n]}
		if c.unread.discard(0); err != nil {
			return nil, err
		}
	}
	return c.unread.data, nil
}

// Read is Peek and Discard into p, which spares a copy. Nothing may be buffered.
func (c *Conn) Read(p []byte, by time.Time) (n int, err error) {
	for n == 0 && err == nil {
		if err = c.await(&c.in, by, nil); err == nil {
			n, err = c.receive(p)
		}
	}
	return n, err
}

// receive reads after news that there may be something. If there is not, it returns zero and nil.
func (c *Conn) receive(p []byte) (int, error) {
	n, errno := receive(c.fd, p, 0)
	if errno == syscall.EAGAIN {
		return 0, nil
	}
	// A read that left room has taken all there was, and news of more will come.
	// But the news of an end may have come already.
	if n <= 0 || n == len(p) || c.presence.Load() != 0 {
		c.in.notify(ready)
	}
	switch {
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// Discard drops the first n bytes of what Peek returned, and ends the use of that slice.
func (c *Conn) Discard(n int) { c.unread.discard(n) }

// Descriptor returns the socket's number.
func (c *Conn) Descriptor() int { return c.fd }

// Buffered returns how many bytes Peek has ready.
func (c *Conn) Buffered() int { return len(c.unread.data) }

// Silent reports whether the connection is open and has nothing to read. Unless
// it must be sure, it goes by what the poller has heard, which can lag a moment.
func (c *Conn) Silent(sure bool) bool {
	if len(c.unread.data) > 0 {
		return false
	}
	if !sure && c.key.Load() != 0 && c.in.state.Load()&ready == 0 && c.presence.Load() == 0 {
		return true
	}
	var one [1]byte
	_, errno := receive(c.fd, one[:], unix.MSG_PEEK)
	return errno == syscall.EAGAIN
}

// TryWrite writes as much of p as the socket takes without waiting, and returns the rest.
func (c *Conn) TryWrite(p []byte) ([]byte, error) { return c.sendSome(p, 0) }

// TryWriteLast is TryWrite just before Close or CloseWrite, whose packet the end of p may then share.
func (c *Conn) TryWriteLast(p []byte) ([]byte, error) { return c.sendSome(p, moreToCome) }

func (c *Conn) sendSome(p []byte, flags int) ([]byte, error) {
	for len(p) > 0 {
		n, errno := send(c.fd, p, flags)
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

// Write writes p. If it fails, for the same reasons as Peek, it returns the rest.
func (c *Conn) Write(p []byte, by time.Time) ([]byte, error) { return c.write(p, by, c.TryWrite) }

func (c *Conn) write(p []byte, by time.Time, try func([]byte) ([]byte, error)) ([]byte, error) {
	for {
		rest, err := try(p)
		if len(rest) > 0 && err == nil {
			err = c.await(&c.out, by, nil)
		}
		if p = rest; len(p) == 0 || err != nil {
			return p, err
		}
	}
}

// Break has Close reset a TCP connection, so that its peer sees an error and
// not an end. Any goroutine may call it.
func (c *Conn) Break() { c.broken.Store(true) }

// CloseWrite tells the peer that nothing more will come, and reports whether it
// could. A broken connection must not seem to end well, so there it does nothing.
func (c *Conn) CloseWrite() bool { return !c.broken.Load() && unix.Shutdown(c.fd, unix.SHUT_WR) == nil }

// Close closes the connection. A second call does nothing.
func (c *Conn) Close() {
	if c.fd < 0 {
		return
	}
	if c.broken.Load() {
		_ = unix.SetsockoptLinger(c.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}) // fails only if it is reset already
	}
	c.in.disarm()
	c.out.disarm()
	c.Discard(c.Buffered())
	c.unregister()
	closeSocket(c.fd)
	c.fd = -1
}
