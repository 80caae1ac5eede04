package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/weirtest"
)

// under returns the app's command behind a shell script, in which it is "$@".
func under(script string, app *weirtest.App) []string {
	return slices.Concat([]string{"sh", "-c", script, "sh"}, app.Command())
}

// A flag is a file by which a test tells a worker's script what to do.
type flag struct {
	t    *testing.T
	path string
}

func newFlag(t *testing.T) flag { return flag{t, filepath.Join(t.TempDir(), "flag")} }
func (f flag) raise()           { require.NoError(f.t, os.WriteFile(f.path, nil, 0o600)) }
func (f flag) lower()           { require.NoError(f.t, os.Remove(f.path)) }

// then returns shell code that runs code while the flag is raised.
func (f flag) then(code string) string {
	return fmt.Sprintf("if [ -e '%s' ]; then %s; fi; ", f.path, code)
}

// blocks returns shell code that waits while the flag is raised.
func (f flag) blocks() string {
	return fmt.Sprintf("while [ -e '%s' ]; do sleep 0.02; done; ", f.path)
}

// servedBy returns the id of the process that gave a successful answer.
func servedBy(t *testing.T, answer weirtest.Answer) int {
	t.Helper()
	require.NoError(t, answer.Err)
	require.Equal(t, http.StatusOK, answer.Status, answer.Body)
	pid, err := strconv.Atoi(answer.Body)
	require.NoError(t, err)
	return pid
}

// workersIn returns the sorted process ids of the workers in a state.
func workersIn(w *weirtest.Weir, state string) []int { return pidsIn(w.Pool().Workers, state) }

func pidsIn(workers []status.Worker, state string) (pids []int) {
	for _, worker := range workers {
		if worker.State == state {
			pids = append(pids, worker.PID)
		}
	}
	slices.Sort(pids)
	return pids
}

// awaitSettled waits until there are n workers, all ready, and returns their ids.
func awaitSettled(t *testing.T, w *weirtest.Weir, n int) (pids []int) {
	t.Helper()
	weirtest.Await(t, fmt.Sprint(n, " ready workers and no other"), func() bool {
		workers := w.Pool().Workers
		pids = pidsIn(workers, "ready")
		return len(pids) == n && len(workers) == n
	})
	return pids
}

func awaitExits(t *testing.T, w *weirtest.Weir, reason string, atLeast uint64) {
	t.Helper()
	weirtest.Await(t, fmt.Sprint(atLeast, " exits for ", reason), func() bool { return w.Pool().Exits[reason] >= atLeast })
}

// keepBusy has clients POST to a path, one request after another, until stop is
// called. All must succeed: a POST is never sent twice, so no retry hides a loss.
func keepBusy(t *testing.T, w *weirtest.Weir, clients int, path string) (stop func()) {
	var stopped atomic.Bool
	var wg sync.WaitGroup
	for range clients {
		wg.Go(func() {
			for ok := true; ok; ok = ok && !stopped.Load() {
				answer := weirtest.Fetch(http.MethodPost, w.URL+path, nil)
				ok = assert.NoError(t, answer.Err) && assert.Equal(t, http.StatusOK, answer.Status, answer.Body)
			}
		})
	}
	stop = func() { stopped.Store(true); wg.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAWorkerGetsItsOwnAddressAndIndexAndNoneOfWeirsSettings(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	env := weirtest.Env{"WEIR_WORKERS": "2", "WEIR_CONCURRENCY": "1", "WEIR_ADMIN_TOKEN": "a-long-enough-secret", "HOST": "::", "KEPT": "yes"}
	w := weirtest.Start(t, env, under(`export GPU={index} MARK={port}; exec "$@"`, app)...)
	variable := func(name string) string { return w.Get("/env/" + name).Body }

	assert.Equal(t, "127.0.0.1", variable("HOST"))
	assert.Equal(t, "yes", variable("KEPT"))
	assert.Equal(t, variable("MARK"), variable("PORT"))
	assert.Equal(t, http.StatusNotFound, w.Get("/env/WEIR_ADMIN_TOKEN").Status)

	one := variable("GPU")
	w.Go("/hold/a")
	held := app.Next()
	assert.ElementsMatch(t, []string{"0", "1"}, []string{one, variable("GPU")})
	held.Release()
}

func TestASocketIsPrivateAndIsRemovedWithItsWorker(t *testing.T) {
	t.Parallel()
	command := under(`export SOCKET={socket}; exec "$@"`, weirtest.NewApp(t).On("{socket}"))
	w := weirtest.Start(t, weirtest.Env{"PORT": "1234"}, command...)
	assert.Equal(t, http.StatusNotFound, w.Get("/env/PORT").Status, "weir's own port is not the worker's")
	first := w.Get("/env/SOCKET").Body
	folder, err := os.Stat(filepath.Dir(first))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), folder.Mode().Perm())

	assert.Equal(t, "WORKER_FAILED", w.Get("/exit/1").Refusal())
	awaitExits(t, w, "crashed", 1)
	assert.NoFileExists(t, first)
	assert.NotEqual(t, first, w.Get("/env/SOCKET").Body)

	w.Signal(syscall.SIGTERM)
	assert.Zero(t, w.Wait())
	assert.NoDirExists(t, filepath.Dir(first))
}

func TestRequestsWaitUntilTheReadyPathSucceeds(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Listen(t, weirtest.Env{"WEIR_READY_PATH": "/hold/warming"}, app.Command()...)
	probe := app.Next()
	early := w.Go("/")
	w.AwaitMetric(1, "weir_queued")
	assert.False(t, w.Ready())

	probe.Release()
	assert.Equal(t, probe.PID, servedBy(t, <-early))
	w.AwaitReady(true)
}

func TestACommandThatIsNeverReadyEndsWeirWithTheReason(t *testing.T) {
	t.Parallel()
	env := weirtest.Env{"WEIR_READY_PATH": "/status/503", "WEIR_START_TIMEOUT": "3s"}
	output, code := weirtest.Run(t, env, append([]string{"--"}, weirtest.NewApp(t).Command()...)...)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "not ready within 3s (WEIR_START_TIMEOUT): GET /status/503 answered 503")
}

func TestAStrangerOnTheChosenPortNeverPassesAsTheWorker(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	for name, listens := range map[string]bool{"a server": true, "an outgoing connection": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wait := newFlag(t)
			wait.raise()
			w := weirtest.Listen(t, nil, under(`echo "chosen $PORT"; `+wait.blocks()+`exec "$@"`, weirtest.NewApp(t))...)
			var port int
			_, err := fmt.Sscanf(w.AwaitLog("chosen "), "chosen %d", &port)
			require.NoError(t, err)
			chosen := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}
			early := w.Go("/")

			if listens {
				stranger, err := net.ListenTCP("tcp", chosen)
				require.NoError(t, err)
				defer stranger.Close()
				go http.Serve(stranger, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { //nolint:errcheck // it ends when closed
					t.Error("the stranger got a request")
				}))
				w.AwaitLog("another is tried")
			} else {
				conn, err := (&net.Dialer{LocalAddr: chosen}).Dial("tcp", weirtest.NewApp(t).Serve())
				require.NoError(t, err)
				defer conn.Close()
			}
			wait.lower()
			pid := servedBy(t, <-early)
			assert.Equal(t, []int{pid}, awaitSettled(t, w, 1))
			assert.EqualValues(t, 1, w.Pool().Exits["port_taken"])
		})
	}
}

func TestAnAddressedWorkerIsWaitedForAndSkippedWhileItIsDown(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "weir") //nolint:usetesting // a test's own folder is too long for a socket
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	serve := func(name string) *http.Server {
		l, err := net.Listen("unix", filepath.Join(dir, name))
		require.NoError(t, err)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) })}
		go server.Serve(l) //nolint:errcheck // it ends when closed
		t.Cleanup(func() { server.Close() })
		return server
	}
	w := weirtest.Listen(t, weirtest.Env{"WEIR_UPSTREAM": fmt.Sprintf("unix:%s/a,unix:%[1]s/b", dir)})
	early := w.Go("/")
	w.AwaitMetric(1, "weir_queued")
	assert.False(t, w.Ready())
	a := serve("a")
	assert.Equal(t, "a", (<-early).Body)

	b := serve("b")
	w.AwaitMetric(2, "weir_workers", `state="ready"`)
	require.NoError(t, a.Close())
	assert.Equal(t, "b", weirtest.Fetch(http.MethodPost, w.URL, nil).Body)
	assert.True(t, w.Ready())

	require.NoError(t, b.Close())
	w.AwaitReady(false) // with no request to find out
	late := w.Go("/")
	w.AwaitMetric(1, "weir_queued")
	serve("a")
	assert.Equal(t, "a", (<-late).Body)
	w.AwaitReady(true)
}
