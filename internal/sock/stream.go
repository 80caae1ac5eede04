package sock

import (
	"net"
	"net/netip"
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
}

// Inert is the part of a [net.Conn] that neither reads nor writes, for lending a
// Stream to code that wants one. Deadlines and closing stay with the lender.
type Inert struct{ Peer netip.AddrPort }

// LocalAddr returns an empty address, since nothing in weir asks for it.
func (Inert) LocalAddr() net.Addr { return new(net.TCPAddr) }

// RemoteAddr returns Peer.
func (i Inert) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(i.Peer) }

// SetDeadline does nothing.
func (Inert) SetDeadline(time.Time) error { return nil }

// SetReadDeadline does nothing.
func (Inert) SetReadDeadline(time.Time) error { return nil }

// SetWriteDeadline does nothing.
func (Inert) SetWriteDeadline(time.Time) error { return nil }

// Close does nothing.
func (Inert) Close() error { return nil }
