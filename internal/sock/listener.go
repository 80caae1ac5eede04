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

// A Listener accepts Conns.
type Listener struct{ conn Conn }

// Listen shares the socket of a TCP or Unix listener, which the caller still closes.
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
		)
	}
	if err != nil {
		closeSocket(fd)
		return nil, err
	}
	return &Listener{Conn{fd: fd}}, nil
}

// Accept waits for a connection. It fails with [ErrWoken] or the system's error,
// and may be called again after either.
func (l *Listener) Accept() (*Conn, error) {
	for {
		if c, err := l.TryAccept(); c != nil || err != nil {
			return c, err
		}
		if err := l.conn.await(&l.conn.in, time.Time{}, nil); err != nil {
			return nil, err
		}
	}
}

// TryAccept is Accept, but returns nil if no connection is waiting.
func (l *Listener) TryAccept() (*Conn, error) {
	for {
		fd, peer, errno := accept(l.conn.fd)
		switch errno {
		case 0:
			c := &Conn{fd: fd, peer: peer}
			c.in.notify(ready) // if the request is there already, the poller need never know of c
			return c, nil
		case syscall.EAGAIN:
			return nil, nil
		case syscall.ECONNABORTED, syscall.EINTR:
		default:
			return nil, errno
		}
	}
}

// Wake is [Conn.WakeReader], for Accept.
func (l *Listener) Wake() { l.conn.WakeReader() }

// Close must come after the last Accept.
func (l *Listener) Close() { l.conn.Close() }
