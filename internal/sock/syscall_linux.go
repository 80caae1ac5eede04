package sock

import (
	"encoding/binary"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pollEnded  = unix.POLLRDHUP
	pollGone   = unix.POLLHUP | unix.POLLERR
	keepIdle   = unix.TCP_KEEPIDLE
	moreToCome = unix.MSG_MORE
)

// These calls cannot block, so the scheduler is not told of them: that would
// wake its monitor thread, at a tenth of a request's cost. Nor can a signal
// interrupt them.

func receive(fd int, p []byte, flags int) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), uintptr(flags), 0, 0)
	return int(n), errno
}

func send(fd int, p []byte, flags int) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), uintptr(flags|unix.MSG_NOSIGNAL), 0, 0)
	return int(n), errno
}

func accept(listener int) (int, netip.AddrPort, syscall.Errno) {
	var from [unix.SizeofSockaddrInet6]byte
	size := uint32(len(from))
	fd, _, errno := syscall.RawSyscall6(unix.SYS_ACCEPT4, uintptr(listener), uintptr(unsafe.Pointer(&from)), uintptr(unsafe.Pointer(&size)),
		unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
	var address netip.Addr
	switch binary.NativeEndian.Uint16(from[:]) {
	case unix.AF_INET:
		address = netip.AddrFrom4([4]byte(from[4:]))
	case unix.AF_INET6:
		address = netip.AddrFrom16([16]byte(from[8:]))
	}
	return int(fd), netip.AddrPortFrom(address, binary.BigEndian.Uint16(from[2:])), errno
}

// poll returns which of events, and which failures, hold for fd now.
func poll(fd int, events int16) int16 {
	asked, now := unix.PollFd{Fd: int32(fd), Events: events}, unix.Timespec{}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&asked)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0) // interrupted only if none holds
	return asked.Revents
}

func deferAccept(fd int) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 1)
}

func closeSocket(fd int) { _, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }
