package sock

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A Stream is a [Conn], or a [Secure] one. The methods are described at Conn.
type Stream interface {
	Peek(by time.Time) ([]byte, error)
	Poll(by time.Time, resume func()) ([]byte, error)
	Discard(n int)
	Buffered() int
	Silent(sure bool) bool
	TryWrite(p []byte) ([]byte, error)
	TryWriteLast(p []byte) ([]byte, error)
	Write(p []byte, by time.Time) ([]byte, error)
	Presence() Presence
	OnDeparture(f func(Presence))
	Wake()
	WakeReader()
	Break()
	CloseWrite() bool
	Close()
	addresses
}

type addresses interface {
	LocalAddr() net.Addr
	RemoteAddr() net.Addr
}

// LocalAddr returns an empty address, since nothing in weir asks for it.
func (c *Conn) LocalAddr() net.Addr { return new(net.TCPAddr) }

// RemoteAddr returns Peer.
func (c *Conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.Peer()) }

// A View lends a Stream to code that wants a [net.Conn]. Closing it ends the
// loan, and leaves the Stream open.
type View struct {
	addresses
	stream Stream
	unread string

	reading, writing sync.Mutex
	readBy, writeBy  atomic.Pointer[time.Time]
	closed           atomic.Bool
	done             chan struct{}
}

// NewView returns a view of s that first reads unread.
func NewView(s Stream, unread string) *View {
	v := &View{addresses: s, stream: s, unread: unread, done: make(chan struct{})}
	v.readBy.Store(new(time.Time))
	v.writeBy.Store(new(time.Time))
	return v
}

func (v *View) Read(p []byte) (int, error) {
	v.reading.Lock()
	defer v.reading.Unlock()
	if v.unread != "" {
		n := copy(p, v.unread)
		v.unread = v.unread[n:]
		return n, nil
	}
	for !v.closed.Load() {
		data, err := v.stream.Peek(*v.readBy.Load())
		if !errors.Is(err, ErrWoken) {
			n := copy(p, data)
			v.stream.Discard(n)
			return n, standard(err)
		}
	}
	return 0, net.ErrClosed
}

func (v *View) Write(p []byte) (int, error) {
	v.writing.Lock()
	defer v.writing.Unlock()
	rest := p
	for !v.closed.Load() {
		var err error
		if rest, err = v.stream.Write(rest, *v.writeBy.Load()); !errors.Is(err, ErrWoken) {
			return len(p) - len(rest), standard(err)
		}
	}
	return len(p) - len(rest), net.ErrClosed
}

func standard(err error) error {
	if errors.Is(err, ErrTimeout) {
		return os.ErrDeadlineExceeded
	}
	return err
}

// Close returns when the Stream is no longer in use.
func (v *View) Close() error {
	if !v.closed.Swap(true) {
		v.stream.Wake()
		v.reading.Lock()
		defer v.reading.Unlock()
		v.writing.Lock()
		defer v.writing.Unlock()
		close(v.done)
	}
	return nil
}

// Done is closed when the loan has ended.
func (v *View) Done() <-chan struct{} { return v.done }

// SetDeadline sets both deadlines.
func (v *View) SetDeadline(t time.Time) error {
	return errors.Join(v.SetReadDeadline(t), v.SetWriteDeadline(t))
}

// SetReadDeadline sets the deadline of reads, that in progress too.
func (v *View) SetReadDeadline(t time.Time) error {
	v.readBy.Store(&t)
	v.stream.WakeReader()
	return nil
}

// SetWriteDeadline sets the deadline of the writes that follow.
func (v *View) SetWriteDeadline(t time.Time) error {
	v.writeBy.Store(&t)
	return nil
}
