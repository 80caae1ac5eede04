package sock

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// A pause is an error that leaves the connection unharmed. It says so as a
// [net.Error] does, or TLS would never get over it.
type pause string

func (p pause) Error() string { return string(p) }
func (pause) Timeout() bool   { return true }
func (pause) Temporary() bool { return true }

const (
	// ErrTimeout means that a call's deadline passed.
	ErrTimeout pause = "timed out"
	// ErrWoken means that a call was woken. The wake-up may have been meant for
	// an earlier call: look at what has changed, and call again if nothing has.
	ErrWoken pause = "woken"
)

// WakeReader makes the read that is waiting, or else the next one, return
// [ErrWoken]. Any goroutine may call it.
func (c *Conn) WakeReader() { c.in.wake() }

// Wake is WakeReader, for a write too.
func (c *Conn) Wake() {
	c.in.wake()
	c.out.wake()
}

// side is one direction of a socket.
type side struct {
	socket  net.Conn
	writing bool
}

// setDeadline fails only on a closed socket, which the wait after it reports.
func (s side) setDeadline(t time.Time) {
	if s.writing {
		_ = s.socket.SetWriteDeadline(t)
	} else {
		_ = s.socket.SetReadDeadline(t)
	}
}

func (s side) poll(raw syscall.RawConn, ready func(fd uintptr) bool) error {
	if s.writing {
		return raw.Write(ready)
	}
	return raw.Read(ready)
}

// A deadline leaves the runtime's timer alone while that is set to fire early
// enough, and sets it again if it fires too soon. A busy connection so moves its
// timer once a timeout, not once a request.
type deadline struct {
	side
	armed time.Time
	woken atomic.Bool
}

// wait calls ready now and whenever the socket stirs, until it returns true.
func (d *deadline) wait(by time.Time, raw syscall.RawConn, ready func(fd uintptr) bool) error {
	if !by.IsZero() && (d.armed.IsZero() || by.Before(d.armed)) {
		d.arm(by)
	}
	for {
		// wake sets the flag before the timer, so arming cannot hide a wake-up from this test.
		if d.woken.Load() {
			d.woken.Store(false)
			return ErrWoken
		}
		err := d.poll(raw, ready)
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		if !by.IsZero() && !time.Now().Before(by) {
			return ErrTimeout
		}
		d.arm(by)
	}
}

func (d *deadline) arm(by time.Time) {
	d.armed = by
	d.setDeadline(by)
}

func (d *deadline) wake() {
	d.woken.Store(true)
	d.setDeadline(time.Unix(1, 0))
}
