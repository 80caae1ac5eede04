package worker

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

// open makes the folder for sockets before any worker is needed, which may be much later.
func (l *launcher) open() (err error) {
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
