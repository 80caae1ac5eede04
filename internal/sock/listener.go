package sock

import (
	"errors"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// keepAlive, in seconds, is both the silence before a first probe and the pause
// between probes, as in package net.
const keepAlive = 15

// maxUnsent bounds what the kernel holds for a client that does not read, which would be 4 MiB.
const maxUnsent = 512 << 10

// A Listener accepts Conns.
type Listener struct{ conn Conn }

// Listen shares the socket of a TCP or Unix listener, which the caller still closes.
// A TCP connection is accepted when its first bytes have come, or after a second,
// which spares a third of the cost of one that carries a single request.
func Listen(l net.Listener) (*Listener, error) {
	fd, err := duplicate(l)
	if err != nil {
		return nil, err
	}
	if l.Addr().Network() == "tcp" { // set once here, and inherited
		err = errors.Join(
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1),
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, keepIdle, keepAlive),
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, keepAlive),
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent),
			deferAccept(fd),
		)
	}
	if err != nil {
		closeSocket(fd)
		return nil, err
	}
	return &Listener{Conn{fd: fd}}, nil
}

// Accept waits for a connection. It fails with [ErrWoken], [ErrTimeout] or the
// system's error, and may be called again after any.
func (l *Listener) Accept(by time.Time) (*Conn, error) {
	for {
		// An accept that finds nothing has made and freed a socket, at ten times the cost of asking.
		if poll(l.conn.fd, unix.POLLIN) == 0 {
			if err := l.conn.await(&l.conn.in, by, nil); err != nil {
				return nil, err
			}
		}
		switch fd, peer, errno := accept(l.conn.fd); errno {
		case 0:
			c := &Conn{fd: fd, peer: peer}
			c.in.notify(ready) // with the request there already, the poller need never know of c
			return c, nil
		case syscall.EAGAIN, syscall.ECONNABORTED, syscall.EINTR:
		default:
			return nil, errno
		}
	}
}

// Wake is [Conn.WakeReader], for Accept.
func (l *Listener) Wake() { l.conn.WakeReader() }

// Close must come after the last Accept.
func (l *Listener) Close() { l.conn.Close() }
