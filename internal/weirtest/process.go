package weirtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Env holds environment variables by their full names, such as WEIR_LIMIT.
type Env map[string]string

// A Process is a run of the weir binary. It ends with its test at the latest.
type Process struct {
	PID int

	t      testing.TB
	cmd    *exec.Cmd
	log    string // a file, since a pipe would be held open by workers
	exited chan struct{}
}

// Launch starts weir with the given arguments, and waits for nothing. weir gets
// free loopback ports unless env says otherwise, and none of the test's own settings.
func Launch(t testing.TB, env Env, args ...string) *Process {
	t.Helper()
	return launch(t, nil, env, args)
}

// launch is Launch through the program in wrapper, if there is one.
func launch(t testing.TB, wrapper []string, env Env, args []string) *Process {
	t.Helper()
	args = slices.Concat(wrapper, []string{Binary(t)}, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = environ(env)
	return Exec(t, cmd)
}

// Exec starts a command as it is: a weir that was installed elsewhere, or another program.
func Exec(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	require.NoError(t, err)
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	require.NoError(t, p.cmd.Start())
	p.PID = p.cmd.Process.Pid
	go func() {
		_ = p.cmd.Wait() // Process.Wait reports the exit code
		close(p.exited)
	}()
	t.Cleanup(p.stop)
	return p
}

// Run runs weir to its end, and returns all that it wrote and its exit code.
func Run(t testing.TB, env Env, args ...string) (output string, code int) {
	t.Helper()
	p := Launch(t, env, args...)
	code = p.Wait()
	return p.Log(), code
}

func environ(env Env) []string {
	vars := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "WEIR_") || strings.HasPrefix(v, "KUBERNETES_")
	})
	// Of two values for one name, the later counts.
	vars = append(vars, "WEIR_LISTEN=127.0.0.1:0", "WEIR_ADMIN_LISTEN=127.0.0.1:0", "GORACE=atexit_sleep_ms=0")
	for name, value := range env {
		vars = append(vars, name+"="+value)
	}
	return vars
}

// Terminate sends SIGTERM unless the process has exited, and then is like Wait.
func (p *Process) Terminate() int {
	p.t.Helper()
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Signal sends weir a signal.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Running reports whether weir has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Wait returns weir's exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	Await(p.t, "weir to exit", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Log returns what weir and its workers have written so far, to either stream.
func (p *Process) Log() string {
	p.t.Helper()
	log, err := os.ReadFile(p.log)
	require.NoError(p.t, err)
	return string(log)
}

// AwaitLog waits until the log has a whole line that contains text, and returns it.
func (p *Process) AwaitLog(text string) (line string) {
	p.t.Helper()
	Await(p.t, "the log to say "+text, func() bool {
		running := p.Running()
		for line = range strings.Lines(p.Log()) {
			if strings.Contains(line, text) && strings.HasSuffix(line, "\n") {
				return true
			}
		}
		require.True(p.t, running, "weir exited without saying %s", text)
		return false
	})
	return line
}

// stop repeats SIGTERM, so that a drain which waits for held work is aborted
// and weir still gets to stop its workers.
func (p *Process) stop() {
	for deadline := time.Now().Add(Patience); p.Running(); {
		signal := syscall.SIGTERM
		if time.Now().After(deadline) {
			p.t.Error("weir did not stop")
			signal = syscall.SIGKILL
		}
		_ = p.cmd.Process.Signal(signal) // it may have exited just now
		select {
		case <-p.exited:
		case <-time.After(100 * time.Millisecond):
		}
	}
	log := p.Log()
	if strings.Contains(log, "WARNING: DATA RACE") {
		p.t.Error("weir has a data race")
	}
	if p.t.Failed() {
		p.t.Logf("the log of %s:\n%s", filepath.Base(p.cmd.Path), log)
	}
}

// Alive reports whether a process exists and is not a zombie.
func Alive(pid int) bool {
	stat, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "stat"))
	if err != nil {
		return syscall.Kill(pid, 0) == nil
	}
	return !strings.Contains(string(stat), ") Z ")
}

// Pause stops a process, and returns when every thread has stopped: until then it may still answer.
func Pause(t testing.TB, pid int) {
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	Await(t, "the process to stop", func() bool {
		threads, _ := filepath.Glob(filepath.Join("/proc", strconv.Itoa(pid), "task/*/stat"))
		return !slices.ContainsFunc(threads, func(path string) bool {
			stat, _ := os.ReadFile(path)
			return !strings.Contains(string(stat), ") T ")
		})
	})
}
