package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/weir/weir/internal/process"
)

// The marks that are replaced in a command's arguments.
const portMark, socketMark, indexMark = "{port}", "{socket}", "{index}"

const loopback = "127.0.0.1"

// A launcher turns the command into processes, each with an address of its own.
type launcher struct {
	command []string
	reaper  *process.Reaper
	serves  bool   // the command listens for requests
	dir     string // private, for the sockets; empty if the command takes none
	sockets int
}

func (l *launcher) uses(mark string) bool {
	return slices.ContainsFunc(l.command, func(arg string) bool { return strings.Contains(arg, mark) })
}

// open finds out what it can before any worker is needed, which may be much later.
func (l *launcher) open() (err error) {
	if err := FindProgram(l.command); err != nil {
		return err
	}
	if l.serves && l.uses(socketMark) {
		if l.dir, err = os.MkdirTemp("", "weir"); err != nil {
			return fmt.Errorf("{socket} needs a folder that weir can write to, so set TMPDIR or use {port}: %w", err)
		}
	}
	return nil
}

func (l *launcher) close() {
	if l.dir != "" {
		os.RemoveAll(l.dir)
	}
}

// launch starts w with the lowest index, and a port, that none of others has.
func (l *launcher) launch(w *Worker, others []*Worker) (err error) {
	indexes, ports := map[int]bool{}, map[int]bool{}
	for _, other := range others {
		if other.group != nil {
			indexes[other.index], ports[other.port] = true, true
		}
	}
	for indexes[w.index] {
		w.index++
	}

	env, marks := environment(), []string{indexMark, strconv.Itoa(w.index)}
	if l.serves {
		env = environment("HOST=" + loopback)
	}
	if l.serves && (l.dir == "" || l.uses(portMark)) {
		if w.port, err = freePort(ports); err != nil {
			return err
		}
		port := strconv.Itoa(w.port)
		w.at = Upstream{Network: "tcp", Address: net.JoinHostPort(loopback, port)}
		env, marks = append(env, "PORT="+port), append(marks, portMark, port)
	}
	if l.dir != "" {
		l.sockets++
		w.at = Upstream{Network: "unix", Address: filepath.Join(l.dir, strconv.Itoa(l.sockets)+".sock")}
		marks = append(marks, socketMark, w.at.Address)
	}

	args, replacer := slices.Clone(l.command), strings.NewReplacer(marks...)
	for i := range args {
		args[i] = replacer.Replace(args[i])
	}
	w.group, err = l.reaper.Start(process.Command{Args: args, Env: env})
	return advise(args[0], err)
}

// environment returns weir's own with some variables set, each as NAME=value.
// It leaves out weir's PORT and settings, as the command may well be a weir.
func environment(set ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		replaced := slices.ContainsFunc(set, func(s string) bool { return strings.HasPrefix(s, name+"=") })
		return replaced || name == "PORT" || strings.HasPrefix(name, "WEIR_")
	})
	return append(env, set...)
}

// release removes what a stopped worker may have left behind.
func (l *launcher) release(w *Worker) {
	if w.at.Network == "unix" {
		os.Remove(w.at.Address)
	}
}

// freePort asks the kernel for a port. A worker that is still starting has not
// bound its own, so the kernel may offer that again.
func freePort(promised map[int]bool) (int, error) {
	for {
		l, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return 0, fmt.Errorf("finding a free port: %w", err)
		}
		port := l.Addr().(*net.TCPAddr).Port
		if l.Close(); !promised[port] {
			return port, nil
		}
	}
}

// FindProgram says what to do if command, unless it is empty, cannot be run.
func FindProgram(command []string) error {
	if len(command) == 0 || strings.Contains(command[0], indexMark) {
		return nil
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Errorf("cannot run %q: %w", command[0], advise(command[0], err))
	}
	return nil
}

// advise turns a failure to run program, if any, into what to do about it.
func advise(program string, err error) error {
	var lookup *exec.Error
	missing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && !errors.As(err, &lookup):
		return errors.New("the interpreter on its #! line, or its dynamic loader, is missing: install it, and check for CRLF line ends")
	case missing && strings.Contains(program, "=") && !strings.Contains(program, " "):
		return errors.New("no shell runs the command: put env before it to set a variable")
	case missing && strings.Contains(program, " "):
		return errors.New("there is no such program: give it and its arguments as separate words, without quotes around them all")
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("it is not on PATH: install it, or give its full path")
	case missing:
		return errors.New("there is no such file: check the path and the working directory")
	case errors.Is(err, fs.ErrPermission):
		return errors.New("it is not executable: chmod +x it, or put its interpreter before it")
	case errors.Is(err, syscall.ENOEXEC):
		return errors.New("it is not a program for this machine: a script needs a #! line")
	}
	return err
}
