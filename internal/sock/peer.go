package sock

import (
	"net"
	"net/netip"
	"syscall"
)

// Presence is how much of the peer is left.
type Presence uint32

const (
	// Present peers may still send.
	Present Presence = iota
	// Ended peers have sent all they will. They may or may not still be reading.
	Ended
	// Gone peers will neither send nor read.
	Gone
)

// Presence looks at the peer now, past whatever is still unread. It may be called beside a read.
func (c *Conn) Presence() Presence { return presenceOf(poll(c.fd, pollEnded)) }

// HungUp reports whether a socket that package net has is closed, or its peer no longer Present.
func HungUp(conn net.Conn) bool {
	p := Gone
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { p = presenceOf(poll(int(fd), pollEnded)) }) // it fails if conn is closed
		}
	}
	return p != Present
}

func presenceOf(events int16) Presence {
	switch {
	case events&pollGone != 0:
		return Gone
	case events&pollEnded != 0:
		return Ended
	}
	return Present
}

// OnDeparture has f called when the peer becomes less present, and at once if it
// is so already. F must not block. Once a call with nil has returned, f is not running.
func (c *Conn) OnDeparture(f func(Presence)) {
	if f != nil && c.key.Load() == 0 {
		_ = c.register() // then the departure shows only at the next read or write
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onDeparture = f
	if p := Presence(c.presence.Load()); p != Present && f != nil {
		f(p)
	}
}

func (c *Conn) departed(p Presence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p > Presence(c.presence.Load()) {
		c.presence.Store(uint32(p))
		if c.onDeparture != nil {
			c.onDeparture(p)
		}
	}
}

// Peer returns the address of an accepted connection's peer. That of a Unix
// socket, being on this host, is loopback.
func (c *Conn) Peer() netip.AddrPort {
	if !c.peer.IsValid() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 0)
	}
	return netip.AddrPortFrom(c.peer.Addr().Unmap(), c.peer.Port())
}
