// Package process starts programs in process groups of their own, and follows
// each group until its last member has gone.
//
// One [Reaper] waits for every child of this program. On Linux it also adopts
// their orphans, as PID 1 would, so every process that a group ever forks stays
// a descendant, can be measured, and leaves no zombie.
package process

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// lingerCheck is how often a group that has lost its leader is looked at, in
// case its last member ends as somebody else's child, of which no signal tells.
const lingerCheck = 100 * time.Millisecond

// A Reaper starts children and waits for them. A program has only one, and while
// that runs nothing else may wait for a child, as os/exec does.
type Reaper struct {
	calls  chan func()
	groups map[int]*Group // by leader; Run's goroutine owns it
}

// NewReaper returns a reaper that has yet to be run.
func NewReaper() *Reaper {
	return &Reaper{calls: make(chan func()), groups: map[int]*Group{}}
}

// Run serves Start and reaps children until ctx ends. It must outlast the groups.
func (r *Reaper) Run(ctx context.Context) {
	// Linux sends a child's parent-death signal when the thread that forked it
	// ends, so all are forked from one that no other goroutine can end.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	adoptOrphans()

	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	for {
		r.reap()
		var again <-chan time.Time
		if r.sweep() {
			again = time.After(lingerCheck)
		}
		select {
		case call := <-r.calls:
			call()
		case <-exits:
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}

// A Command is a program to start. It shares this program's error stream.
type Command struct {
	// Args is the program, looked up on PATH, and its arguments.
	Args, Env []string
	// Without Input it has none, and without Output it shares this program's.
	Input, Output *os.File
}

// Start runs c as the leader of a new group.
func (r *Reaper) Start(c Command) (group *Group, err error) {
	path, err := exec.LookPath(c.Args[0])
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	r.calls <- func() {
		defer close(done)
		if group, err = start(path, c); err == nil {
			r.groups[group.PID] = group
		}
	}
	<-done
	return group, err
}

// reap collects every child that has ended: one signal may stand for many.
func (r *Reaper) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if g := r.groups[pid]; g != nil {
			g.status = status
			close(g.exited)
		}
	}
}

// sweep forgets the groups that are empty, and reports whether any other has
// outlived its leader.
func (r *Reaper) sweep() (lingering bool) {
	for pid, g := range r.groups {
		switch {
		case !closed(g.exited):
		case syscall.Kill(-pid, 0) == nil:
			lingering = true
		default:
			delete(r.groups, pid)
			g.untether()
			close(g.gone)
		}
	}
	return lingering
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
