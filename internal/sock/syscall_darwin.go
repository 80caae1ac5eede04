package sock

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	pollEnded = unix.POLLHUP
	pollGone  = unix.POLLERR
)

func receive(fd uintptr, p []byte, flags int) (n int, errno syscall.Errno) {
	n, _, err := unix.Recvfrom(int(fd), p, flags)
	errors.As(err, &errno)
	return n, errno
}

func send(fd uintptr, p []byte) (n int, errno syscall.Errno) {
	n, err := unix.Write(int(fd), p)
	errors.As(err, &errno)
	return n, errno
}
