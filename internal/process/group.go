package process

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A Group is a started program, with all that it forks. On Linux it is killed
// if this program dies.
type Group struct {
	// PID is the leader's id, and so the group's.
	PID int

	exited, gone chan struct{}
	status       syscall.WaitStatus // set before exited is closed
	untether     func()
}

func start(path string, c Command) (*Group, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	pid, err := syscall.ForkExec(path, c.Args, &syscall.ProcAttr{
		Env:   c.Env,
		Files: []uintptr{cmp.Or(c.Input, null).Fd(), cmp.Or(c.Output, os.Stdout).Fd(), os.Stderr.Fd()},
		Sys:   attributes(),
	})
	if err != nil {
		return nil, &os.PathError{Op: "exec", Path: path, Err: err}
	}
	return &Group{PID: pid, exited: make(chan struct{}), gone: make(chan struct{}), untether: tether(pid)}, nil
}

// Exited is closed when the leader has ended.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Gone is closed when every member has ended.
func (g *Group) Gone() <-chan struct{} { return g.gone }

// Exit says how the leader ended, as in "code 7" or "SIGKILL". Call it only
// after Exited.
func (g *Group) Exit() string {
	if g.status.Signaled() {
		return unix.SignalName(g.status.Signal())
	}
	return fmt.Sprint("code ", g.status.ExitStatus())
}

// Succeeded reports whether Exit is code 0.
func (g *Group) Succeeded() bool { return g.status.ExitStatus() == 0 }

// Dying reports whether the leader has ended or is about to. A process closes
// its connections before its parent hears of its end, but after this turns true.
func (g *Group) Dying() bool {
	leader, err := procfs.NewProc(g.PID)
	return err == nil && haveProc() && exiting(leader) || closed(g.exited) || syscall.Kill(g.PID, 0) == syscall.ESRCH
}

func exiting(proc procfs.Proc) bool {
	const flag = 0x4 // PF_EXITING in linux/sched.h
	stat, err := proc.Stat()
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) || stat.Flags&flag != 0
}

// haveProc reports whether there is a /proc whose ids are ours, and not those of
// an outer PID namespace.
func haveProc() bool {
	self, err := procfs.Self()
	return err == nil && self.PID == os.Getpid()
}

// Signal sends sig to every member, and wakes those that are paused, which
// could not otherwise act on it.
func (g *Group) Signal(sig syscall.Signal) {
	if !closed(g.gone) { // afterwards the id may be another group's
		_ = syscall.Kill(-g.PID, sig) // fails only if nobody is left to signal
		_ = syscall.Kill(-g.PID, syscall.SIGCONT)
	}
}
