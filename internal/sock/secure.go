package sock

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

// maxPlain leaves room in a buffer for what encryption adds.
const maxPlain = BufferSize - 1<<10

// A Secure is a [Conn] that speaks TLS. It keeps what sets a Conn apart: no call
// that times out or is woken harms it, which is not so for a [tls.Conn]'s writes.
type Secure struct {
	*Conn
	tls   *tls.Conn
	wire  wire
	plain window
	// owed counts bytes that are encrypted but were reported as not yet written,
	// because their records had not gone. The caller will offer them again.
	owed int
}

// Handshake makes c secure. Side is [tls.Client] or [tls.Server]. A wake-up does not end it.
func Handshake(c *Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config, by time.Time) (*Secure, error) {
	s := &Secure{Conn: c, wire: wire{Inert: Inert{c.Peer()}, raw: c, by: by, shaking: true}}
	s.tls = side(&s.wire, config)
	err := s.tls.Handshake()
	if sendErr := s.wire.sendAll(); err == nil { // the last flight, or an alert
		err = sendErr
	}
	s.wire.shaking = false
	return s, err
}

// Peek is [Conn.Peek] of the decrypted bytes.
func (s *Secure) Peek(by time.Time) ([]byte, error) { return s.peek(by, true) }

// Poll is [Conn.Poll] of the decrypted bytes.
func (s *Secure) Poll(by time.Time, resume func()) ([]byte, error) {
	for {
		if p, err := s.peek(by, false); !errors.Is(err, ErrTimeout) {
			return p, err
		}
		if _, err := s.Conn.Poll(by, resume); err != nil {
			return nil, err
		}
	}
}

func (s *Secure) peek(by time.Time, waits bool) ([]byte, error) {
	if len(s.plain.data) > 0 {
		return s.plain.data, nil
	}
	s.wire.by, s.wire.waits = by, waits
	var first [1]byte // so that no buffer is held during the wait
	if n, err := s.tls.Read(first[:]); n == 0 {
		return nil, err
	}
	buffer := newBuffer()
	buffer[0], s.wire.waits = first[0], false
	n := 1
	for more := 1; more > 0 && n < len(buffer); n += more {
		more, _ = s.tls.Read(buffer[n:]) // a lasting error will be there for the next Peek
	}
	s.plain = window{buffer, buffer[:n]}
	return s.plain.data, nil
}

// Discard is [Conn.Discard] of the decrypted bytes.
func (s *Secure) Discard(n int) { s.plain.discard(n) }

// Buffered returns how many bytes Peek has ready.
func (s *Secure) Buffered() int { return len(s.plain.data) }

// Silent is [Conn.Silent]. A message of TLS's own, such as a ticket, makes it false.
func (s *Secure) Silent(sure bool) bool { return s.Buffered() == 0 && s.Conn.Silent(sure) }

// TryWriteLast is only TryWrite here.
func (s *Secure) TryWriteLast(p []byte) ([]byte, error) { return s.TryWrite(p) }

// TryWrite is [Conn.TryWrite]. The next write must begin with what it returns.
func (s *Secure) TryWrite(p []byte) ([]byte, error) {
	for len(p) > 0 {
		if s.owed == 0 {
			s.owed = min(len(p), maxPlain)
			if _, err := s.tls.Write(p[:s.owed]); err != nil {
				return p, err
			}
		}
		unsent, err := s.wire.send()
		paid := min(max(s.owed-unsent, 0), len(p))
		p, s.owed = p[paid:], s.owed-paid
		if unsent > 0 {
			return p, err
		}
	}
	return nil, nil
}

// Write is [Conn.Write]. The next write must begin with what it returns.
func (s *Secure) Write(p []byte, by time.Time) ([]byte, error) { return s.write(p, by, s.TryWrite) }

// CloseWrite is [Conn.CloseWrite], after TLS's own notice of the end.
func (s *Secure) CloseWrite() bool {
	if s.broken.Load() || s.tls.CloseWrite() != nil {
		return false
	}
	_, _ = s.wire.send() // without the notice the peer still has all the data
	return s.Conn.CloseWrite()
}

// Close ends TLS, unless the connection is broken, and closes it.
func (s *Secure) Close() {
	s.CloseWrite()
	s.Conn.Close()
}

// A wire is the connection as TLS sees it. Writes only queue, and so cannot fail.
type wire struct {
	Inert
	raw     *Conn
	shaking bool
	waits   bool // a read may wait, until by
	by      time.Time

	mu     sync.Mutex // reading can make TLS write
	queued window
}

func (w *wire) Read(p []byte) (int, error) {
	if w.shaking {
		if err := w.sendAll(); err != nil {
			return 0, err
		}
	} else if !w.waits && w.raw.Buffered() == 0 {
		return 0, ErrTimeout
	}
	data, err := w.raw.Peek(w.by)
	for w.shaking && errors.Is(err, ErrWoken) {
		data, err = w.raw.Peek(w.by)
	}
	n := copy(p, data)
	w.raw.Discard(n)
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queued.data) > 4*BufferSize { // a peer that asks for new keys and never reads
		return 0, net.ErrClosed
	}
	if w.queued.buffer == nil {
		w.queued.buffer = newBuffer()
		w.queued.data = w.queued.buffer[:0]
	}
	w.queued.data = append(w.queued.data, p...)
	return len(p), nil
}

// send writes what it can without waiting, and returns how much is left.
func (w *wire) send() (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rest, err := w.raw.TryWrite(w.queued.data)
	w.queued.discard(len(w.queued.data) - len(rest))
	return len(rest), err
}

// sendAll is for the handshake, when no other goroutine has the connection.
func (w *wire) sendAll() error {
	for {
		rest, err := w.raw.Write(w.queued.data, w.by)
		w.queued.discard(len(w.queued.data) - len(rest))
		if !errors.Is(err, ErrWoken) {
			return err
		}
	}
}
