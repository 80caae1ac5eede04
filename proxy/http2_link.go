package proxy

import (
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/sock"
)

const (
	// prefaceLine is how an HTTP/2 connection begins, over TLS or not.
	prefaceLine = "PRI * HTTP/2.0\r\n"
	prefaceSize = len(prefaceLine + "\r\nSM\r\n\r\n")
)

// A link is a connection as net/http's HTTP/2 server sees it. That server would
// make a system call for each frame; through an outbox, the frames of all the
// streams that are ready go in one.
type link struct {
	sock.Inert
	conn   *conn
	outbox *outbox
	resets *rate.Limiter

	closing sync.Once
	closed  chan struct{}

	reading   sync.Mutex
	taken     int // of the preface
	prefaceBy time.Time

	writing sync.Mutex
}

func newLink(c *conn) *link {
	l := &link{Inert: sock.Inert{Peer: c.raw.Peer()}, conn: c, closed: make(chan struct{}), prefaceBy: time.Now().Add(headTimeout)}
	l.resets = rate.NewLimiter(resetRate, resetRate)
	pace := pace{window: c.server.opts.ClientTimeout}
	l.outbox = newOutbox(&c.server.budget, batchSize, func(p []byte) bool {
		ok := c.write(p, &pace, l.brokenOff)
		if !ok {
			l.Close()
		}
		return ok
	})
	return l
}

func (l *link) Read(p []byte) (n int, err error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	if l.taken < len(prefaceLine) {
		n = copy(p, prefaceLine[l.taken:])
	} else {
		n, err = l.read(p)
	}
	if l.taken = min(l.taken+n, prefaceSize); l.taken == prefaceSize {
		l.prefaceBy = time.Time{}
	}
	return n, err
}

func (l *link) read(p []byte) (int, error) {
	if l.open() && l.conn.sock.Buffered() == 0 { // not between a stream and a reset that came with it
		l.throttle()
	}
	for l.open() {
		if data, err := l.conn.sock.Peek(l.prefaceBy); !errors.Is(err, sock.ErrWoken) {
			n := copy(p, data)
			l.conn.sock.Discard(n)
			return n, err
		}
	}
	return 0, net.ErrClosed
}

func (l *link) Write(p []byte) (int, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if !l.open() {
		return 0, net.ErrClosed
	}
	l.outbox.push(p)
	l.outbox.keepsUp() // if it does not, the link is closed
	return len(p), nil
}

// Close takes the connection back from net/http. What has been written is still sent.
func (l *link) Close() error {
	l.closing.Do(func() {
		close(l.closed)
		l.conn.sock.WakeReader()
	})
	return nil
}

func (l *link) open() bool {
	select {
	case <-l.closed:
		return false
	default:
		return true
	}
}

// brokenOff says why a slow client is not to be waited for.
func (l *link) brokenOff() error {
	if l.conn.server.expired.Load() || l.conn.evicted.Load() && l.conn.idleSince.Load() != 0 {
		return errGone
	}
	return nil
}

// settle follows Close, and returns when the socket is no longer in use.
func (l *link) settle() {
	l.reading.Lock()
	defer l.reading.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	l.outbox.wait()
}
