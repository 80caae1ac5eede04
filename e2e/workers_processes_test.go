package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func dialAndSend(t *testing.T, w *weirtest.Weir, request string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", w.Addr)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(weirtest.Patience)))
	_, err = io.WriteString(conn, request)
	require.NoError(t, err)
	return conn
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	weirtest.Await(t, fmt.Sprint("process ", pid, " to end"), func() bool { return !weirtest.Alive(pid) })
}

// childrenOf returns the ids of a process's children, zombies included.
func childrenOf(t *testing.T, parent int) (pids []int) {
	all, err := procfs.AllProcs()
	require.NoError(t, err)
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && stat.PPID == parent {
			pids = append(pids, proc.PID)
		}
	}
	return pids
}

func TestEverythingFinishesBeforeAWorkerIsSignalled(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t) // any signal would end it at once
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "1", "WEIR_CONCURRENCY": "2", "WEIR_DRAIN_DELAY": "3s"}, app.Command()...)
	socket := dialAndSend(t, w, "GET /upgrade HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	echoes := bufio.NewReader(socket)
	switched, err := http.ReadResponse(echoes, nil) //nolint:bodyclose // a 101 has none
	require.NoError(t, err)
	require.Equal(t, http.StatusSwitchingProtocols, switched.StatusCode)
	running := w.Go("/hold/running")
	held := app.Next()
	queued := w.Go("/")
	w.AwaitMetric(1, "weir_queued")

	w.Signal(syscall.SIGTERM)
	w.AwaitReady(false)
	late := w.Go("/")
	w.AwaitMetric(2, "weir_queued")
	awaitTrafficPortClosed(t, w)

	held.Release()
	for _, answer := range []<-chan weirtest.Answer{running, queued, late} {
		assert.Equal(t, held.PID, servedBy(t, <-answer))
	}
	fmt.Fprintln(socket, "still there?")
	echo, err := echoes.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "still there?\n", echo)

	socket.Close()
	assert.Zero(t, w.Wait())
	assert.False(t, weirtest.Alive(held.PID))
}

func TestAServerUnderAShellGoesWithIt(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *weirtest.Weir, shell int){
		"the worker is stopped": func(w *weirtest.Weir, _ int) { w.Signal(syscall.SIGHUP) },
		"the shell crashes":     func(_ *weirtest.Weir, shell int) { _ = syscall.Kill(shell, syscall.SIGKILL) },
		"weir is stopped":       func(w *weirtest.Weir, _ int) { w.Signal(syscall.SIGTERM) },
		"weir is killed":        func(w *weirtest.Weir, _ int) { w.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			weirtest.RequireLinux(t)
			w := weirtest.Start(t, weirtest.Env{"WEIR_STOP_TIMEOUT": "100ms"}, under(`"$@"; true`, weirtest.NewApp(t))...)
			shell, server := awaitSettled(t, w, 1)[0], servedBy(t, w.Get("/stubborn"))
			require.NotEqual(t, shell, server)
			end(w, shell)
			awaitGone(t, shell)
			awaitGone(t, server)
		})
	}
}

func TestAsPID1WeirLeavesNoZombieAndLosesNoExitCode(t *testing.T) {
	t.Parallel()
	t.Run("with its own proc", func(t *testing.T) { testAsPID1(t, "--mount-proc") })
	t.Run("with the outer proc", func(t *testing.T) { testAsPID1(t) })
}

func testAsPID1(t *testing.T, flags ...string) {
	unshare := weirtest.Unshare(t, append([]string{"--pid", "--fork", "--kill-child"}, flags...)...)
	const workers = 8
	app := weirtest.NewApp(t)
	w := weirtest.StartUnder(t, unshare, weirtest.Env{"WEIR_WORKERS": fmt.Sprint(workers), "WEIR_CONCURRENCY": "1"}, app.Command()...)
	require.Equal(t, 1, w.Status().PID)
	weir := childrenOf(t, w.PID)[0]

	for range 30 {
		servedBy(t, w.Get("/orphan"))
	}
	var doomed []weirtest.Held
	for range workers {
		w.Go("/doom/7")
		doomed = append(doomed, app.Next())
	}
	for _, held := range doomed {
		held.Release()
	}
	awaitExits(t, w, "crashed", workers)
	assert.Equal(t, workers, strings.Count(w.Log(), `"exit":"code 7"`))
	awaitSettled(t, w, workers)
	weirtest.Await(t, "only the workers to be left", func() bool { return len(childrenOf(t, weir)) == workers })

	require.NoError(t, syscall.Kill(weir, syscall.SIGTERM)) // unshare would not pass it on
	assert.Zero(t, w.Wait())
}
