package sock

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// start has the runtime's poller wait for this one's queue, so that no thread blocks on it.
func (p *poller) start() (err error) {
	if p.queue, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	if err := unix.SetNonblock(p.queue, true); err != nil {
		return err
	}
	raw, err := os.NewFile(uintptr(p.queue), "epoll").SyscallConn()
	if err != nil {
		return err
	}
	go p.run(raw)
	return nil
}

func (p *poller) run(queue syscall.RawConn) {
	events := make([]unix.EpollEvent, 128)
	panic(queue.Read(func(fd uintptr) bool { // it ends only if the runtime cannot watch the queue
		for n := len(events); n == len(events); {
			got, _, _ := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, fd, uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
			n = max(int(got), 0)
			p.deliverAll(events[:n])
			if n == len(events) {
				runtime.Gosched() // let these be served while they are in the cache
			}
		}
		return false
	}))
}

func (p *poller) deliverAll(events []unix.EpollEvent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range events {
		p.deliver(event{
			key:      uint64(uint32(e.Pad))<<32 | uint64(e.Fd),
			readable: e.Events&unix.EPOLLIN != 0,
			writable: e.Events&unix.EPOLLOUT != 0,
			presence: presenceOf(int16(e.Events)), // epoll's flags are poll's
		})
	}
}

func (p *poller) add(fd int, key uint64) error {
	return unix.EpollCtl(p.queue, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{
		Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET,
		Fd:     int32(fd),
		Pad:    int32(key >> 32),
	})
}
