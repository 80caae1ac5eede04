package rig

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// patience is how long a program may take to listen, or to stop.
const patience = 20 * time.Second

// A Command is a program to run.
type Command struct {
	// Args is the program, looked up on PATH, and its arguments.
	Args []string
	// Env is added to the environment, from which the caller's WEIR_ settings are dropped.
	Env []string
	// Dir is the working directory, and takes the program's log. It is required.
	Dir string
	// CPUs pins the program to a list such as "1" or "0-3". Empty leaves it free.
	CPUs string
	// Addr, if set, is a TCP address that must accept before Start returns.
	Addr string
}

// A Process is a running Command, in a process group of its own.
type Process struct {
	// Pid is the id of the process and of its group.
	Pid int

	log  string
	done chan struct{}
	err  error // set before done is closed
}

// Start runs c. The caller must Stop the process; ctx bounds only its start.
func Start(ctx context.Context, c Command) (*Process, error) {
	if _, err := exec.LookPath(c.Args[0]); err != nil {
		return nil, err
	}
	args := c.Args
	if c.CPUs != "" {
		args = append([]string{"taskset", "--cpu-list", c.CPUs}, args...)
	}
	log, err := os.CreateTemp(c.Dir, filepath.Base(c.Args[0])+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WEIR_") })
	cmd.Env = append(cmd.Env, c.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Pid: cmd.Process.Pid, log: log.Name(), done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	if c.Addr != "" {
		if err := p.awaitListener(ctx, c.Addr); err != nil {
			p.Stop()
			return nil, fmt.Errorf("starting %s: %w\n%s", c.Args[0], err, p.Output())
		}
	}
	return p, nil
}

func (p *Process) awaitListener(ctx context.Context, addr string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("nothing listens on %s after %v", addr, patience))
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", addr); err == nil {
			return conn.Close()
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.done:
			return fmt.Errorf("it exited before it listened on %s", addr)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Wait blocks until the process exits and returns the error of [exec.Cmd.Wait],
// or until ctx ends and returns its cause.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stop ends the process and its group: with SIGTERM, and with SIGKILL if it
// lingers. It does nothing once the process has exited.
func (p *Process) Stop() {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-p.done:
			return
		default:
			_ = syscall.Kill(-p.Pid, signal) // it may have exited just now
		}
		select {
		case <-p.done:
		case <-time.After(patience):
		}
	}
}

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	out, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(out)
}

// CPU returns the user and system time of all the process's threads, but not of
// its children. It reads the scheduler's clock, which counts nanoseconds where
// /proc counts ticks of 10 ms.
func (p *Process) CPU() (time.Duration, error) {
	const schedulerClock = 2
	clock := int32(^p.Pid<<3 | schedulerClock) // as clock_getcpuclockid(3) makes it
	var t unix.Timespec
	if err := unix.ClockGettime(clock, &t); err != nil {
		return 0, fmt.Errorf("reading the CPU time of process %d: %w", p.Pid, err)
	}
	return time.Duration(t.Nano()), nil
}

// Memory returns the resident bytes of the process, but not of its children.
func (p *Process) Memory() (uint64, error) {
	proc, err := procfs.NewProc(p.Pid)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return status.VmRSS, err
}
