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

func closeSocket(fd int) { _, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }
