// Package deploy tests what ships around the binary: the image, the charts, the
// dashboards, the alerts and the packages, each with the real program that reads it.
//
// The tests that compile a release are not parallel, so that each finds the work
// of the one before it in the build cache.
package deploy

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// checkout is the repository's root.
const checkout = "../.."

func TestMain(m *testing.M) { weirtest.Main(m) }

// command finds its program as weirtest.Require does.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(weirtest.Require(t, args[0]), args[1:]...)
}

// run returns the standard output of a program that must succeed.
func run(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, command(t, args...))
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return strings.TrimSpace(string(out))
}

// freePort returns a loopback port on which nothing listens. It is one that a
// connection has just used, which the kernel so gives to nobody who asks for any port.
func freePort(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	client, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	server, err := l.Accept()
	require.NoError(t, err)
	require.NoError(t, server.Close())
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

func loopback(port string) string { return "127.0.0.1:" + port }

// get asks a loopback port for a path.
func get(port, path string) weirtest.Answer {
	return weirtest.Fetch("GET", "http://"+loopback(port)+path, nil)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// write puts text in a file, and returns the file's path.
func write(t *testing.T, text string, path ...string) string {
	t.Helper()
	file := filepath.Join(path...)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	return file
}
