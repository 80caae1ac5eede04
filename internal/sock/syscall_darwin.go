package sock

import (
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	pollEnded  = unix.POLLHUP
	pollGone   = unix.POLLERR
	keepIdle   = unix.TCP_KEEPALIVE
	moreToCome = 0
)

func errnoOf(err error) syscall.Errno {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno
}

func receive(fd int, p []byte, flags int) (int, syscall.Errno) {
	n, _, err := unix.Recvfrom(fd, p, flags)
	return n, errnoOf(err)
}

func send(fd int, p []byte, _ int) (int, syscall.Errno) {
	n, err := unix.Write(fd, p)
	return n, errnoOf(err)
}

// accept relies on the new socket's inheriting that it does not block.
func accept(listener int) (fd int, peer netip.AddrPort, errno syscall.Errno) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, from, err := unix.Accept(listener)
	switch from := from.(type) {
	case *unix.SockaddrInet4:
		peer = netip.AddrPortFrom(netip.AddrFrom4(from.Addr), uint16(from.Port))
	case *unix.SockaddrInet6:
		peer = netip.AddrPortFrom(netip.AddrFrom16(from.Addr), uint16(from.Port))
	}
	if err == nil {
		unix.CloseOnExec(fd)
	}
	return fd, peer, errnoOf(err)
}

func poll(fd int, events int16) int16 {
	asked := []unix.PollFd{{Fd: int32(fd), Events: events}}
	_, _ = unix.Poll(asked, 0) // interrupted only if none holds
	return asked[0].Revents
}

func deferAccept(int) error { return nil }

func closeSocket(fd int) { _ = unix.Close(fd) }

// Pass moves nothing here, so its caller copies.
func Pass(_, _ *Conn, _ int64) (moved int64, stuck []byte) { return 0, nil }
