package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // else they go to init, as usual
}

// tether has the kernel kill a whole group if this program dies, where the
// parent-death signal reaches only the leader. It keeps both ends of a pipe, each
// set to send the group SIGKILL when the other closes, as one must do first.
//
// If the kernel refuses any of this, the parent-death signal still stands.
func tether(group int) (untether func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return func() {
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
}
