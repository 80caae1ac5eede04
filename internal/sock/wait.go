package sock

import (
	"sync/atomic"
	"time"
)

// A pause is an error that leaves the connection unharmed. It says so as a
// net.Error does, or TLS would never get over it.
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
	// ErrParked is described at [Conn.Poll].
	ErrParked pause = "parked"
)

// WakeReader makes the read that is waiting, or else the next one, return
// [ErrWoken]. Any goroutine may call it.
func (c *Conn) WakeReader() { c.in.notify(woken) }

// Wake is WakeReader, for a write that waits too.
func (c *Conn) Wake() {
	c.out.notify(woken)
	c.in.notify(woken)
}

// The state of a side is news that its user has yet to see, or else, and only if
// there is none, how that user is waiting for some.
const (
	ready uint32 = 1 << iota // a system call may get somewhere
	woken
	rung // the timer has fired

	asleep // on signal
	parked // until resume is called
)

// A side is one direction of a connection.
type side struct {
	state  atomic.Uint32
	signal chan struct{}
	resume func()

	// The timer is left alone while it will fire early enough, and set again if it
	// fires too soon. A busy connection so moves it once a timeout, not once a request.
	timer *time.Timer
	armed time.Time
}

// await returns when s is ready, and takes that news. Resume is as for Poll.
func (c *Conn) await(s *side, by time.Time, resume func()) error {
	for {
		switch state := s.state.Load(); {
		case state&woken != 0:
			s.state.And(^woken)
			return ErrWoken
		case state&ready != 0:
			s.state.And(^ready)
			return nil
		case state&rung != 0:
			s.state.And(^rung)
			if s.armed = (time.Time{}); !by.IsZero() && !time.Now().Before(by) {
				return ErrTimeout
			}
		}
		if c.key.Load() == 0 {
			if err := c.register(); err != nil {
				return err
			}
		}
		if !by.IsZero() && (s.armed.IsZero() || by.Before(s.armed)) {
			s.arm(by)
		}
		if resume != nil {
			if s.resume = resume; s.state.CompareAndSwap(0, parked) {
				return ErrParked
			}
			continue
		}
		if s.signal == nil {
			s.signal = make(chan struct{}, 1)
		}
		if s.state.CompareAndSwap(0, asleep) {
			<-s.signal
		}
	}
}

// notify gives s news, from any goroutine.
func (s *side) notify(news uint32) {
	for {
		old := s.state.Load()
		if old&news != 0 {
			return
		}
		if !s.state.CompareAndSwap(old, old&^(asleep|parked)|news) {
			continue
		}
		switch old {
		case asleep:
			s.signal <- struct{}{}
		case parked:
			s.resume()
		}
		return
	}
}

func (s *side) arm(by time.Time) {
	if s.armed = by; s.timer == nil {
		s.timer = time.AfterFunc(time.Until(by), func() { s.notify(rung) })
	} else {
		s.timer.Reset(time.Until(by))
	}
}

func (s *side) disarm() {
	if s.timer != nil {
		s.timer.Stop()
	}
}
