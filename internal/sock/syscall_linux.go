package sock

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pollEnded = unix.POLLRDHUP
	pollGone  = unix.POLLHUP | unix.POLLERR
)

// These calls cannot block, so the scheduler is not told of them: that would
// wake its monitor thread, at a tenth of a request's cost. Nor can a signal
// interrupt them.

func receive(fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}

func send(fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}
