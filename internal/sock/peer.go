package sock

import (
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// Presence is how much of the peer is left.
type Presence uint8

const (
	// Present peers may still send.
	Present Presence = iota
	// Ended peers have sent all they will. They may or may not still be reading.
	Ended
	// Gone peers will neither send nor read.
	Gone
)

// Presence looks at the peer, past whatever is still unread. It may be called beside a read.
func (c *Conn) Presence() Presence { return presence(c.fd) }

// AwaitDeparture waits until the peer is less present than it was. It takes the
// place of a read, and fails only with [ErrWoken].
func (c *Conn) AwaitDeparture(was Presence) (Presence, error) {
	p := was
	err := c.in.wait(time.Time{}, c.raw, func(fd uintptr) bool {
		p = presence(fd)
		return p > was
	})
	if err != nil && err != ErrWoken { //nolint:errorlint // wait returns it bare
		return Gone, nil
	}
	return p, err
}

func presence(fd uintptr) Presence {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: pollEnded}}
	for {
		if _, err := unix.Poll(fds[:], 0); err != unix.EINTR { //nolint:errorlint // a bare errno
			break
		}
	}
	switch events := fds[0].Revents; {
	case events&pollGone != 0:
		return Gone
	case events&pollEnded != 0:
		return Ended
	}
	return Present
}

// Peer returns the peer's address. That of a Unix socket, being on this host, is loopback.
func (c *Conn) Peer() netip.Addr {
	if tcp, ok := c.socket.RemoteAddr().(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}
