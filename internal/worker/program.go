package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// This file has what every kind of command needs in order to run.

// FindProgram says what to do if command, unless it is empty, cannot be run. A
// pool finds that out only when it needs a process, which may be much later.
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
