package e2e

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// A busyWeir has one spawned worker, which holds one request while another waits.
type busyWeir struct {
	*weirtest.Weir
	held            weirtest.Held
	running, queued <-chan weirtest.Answer
}

func startBusy(t *testing.T, env weirtest.Env) busyWeir {
	t.Helper()
	env["WEIR_WORKERS"], env["WEIR_CONCURRENCY"] = "1", "1"
	app := weirtest.NewApp(t).On("{socket}")
	w := busyWeir{Weir: weirtest.Start(t, env, app.Command()...)}
	w.running = w.Go("/hold/first")
	w.held = app.Next()
	w.queued = w.Go("/")
	w.AwaitMetric(1, "weir_queued")
	return w
}

// finish lets the work end, and checks that the first worker did all of it.
func (w busyWeir) finish(t *testing.T) {
	t.Helper()
	w.held.Release()
	assert.Equal(t, strconv.Itoa(w.held.PID), (<-w.running).Body)
	assert.Equal(t, strconv.Itoa(w.held.PID), (<-w.queued).Body)
}

func awaitTrafficPortClosed(t *testing.T, w *weirtest.Weir) {
	t.Helper()
	weirtest.Await(t, "the traffic port to close", func() bool {
		conn, err := net.Dial("tcp", w.Addr)
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
}

func (w busyWeir) askDrained() <-chan weirtest.Answer {
	answer := make(chan weirtest.Answer, 1)
	go func() { answer <- weirtest.Fetch(http.MethodGet, w.AdminURL+"/drained", nil) }()
	return answer
}

func TestADrainFinishesRunningAndQueuedWork(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := startBusy(t, weirtest.Env{})
			w.Signal(signal)
			awaitTrafficPortClosed(t, w.Weir)

			assert.False(t, w.Ready())
			assert.True(t, w.Status().Draining)
			assert.Equal(t, http.StatusOK, w.Admin(http.MethodGet, "/livez", "").Status)
			w.finish(t)
			assert.Zero(t, w.Wait())
			assert.False(t, weirtest.Alive(w.held.PID))
		})
	}
}

func TestDuringTheDrainDelayWeirServesButSendsClientsAway(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_DRAIN_DELAY": "1h", "WEIR_UPSTREAM": weirtest.NewApp(t).Serve()})
	client := http.Client{Transport: &http.Transport{}}
	toldToClose := func() bool {
		response, err := client.Get(w.URL)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		return response.Close
	}
	assert.False(t, toldToClose())

	w.Signal(syscall.SIGTERM)
	w.AwaitLog("draining")
	assert.False(t, w.Ready())
	assert.True(t, toldToClose(), "on the connection from before")
	assert.True(t, toldToClose(), "on a new one")
}

func TestTheDrainTimeoutAbortsWhatIsLeft(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{"WEIR_DRAIN_DELAY": "10ms", "WEIR_DRAIN_TIMEOUT": "50ms"})
	w.Signal(syscall.SIGTERM)
	assert.Equal(t, "ABORTED", (<-w.queued).Refusal())
	assert.Equal(t, "ABORTED", (<-w.running).Refusal())
	assert.Zero(t, w.Wait())
	assert.Contains(t, w.Log(), "WEIR_DRAIN_TIMEOUT")
	assert.False(t, weirtest.Alive(w.held.PID))
}

func TestASecondSignalAbortsTheDrain(t *testing.T) {
	t.Parallel()
	for _, delay := range []string{"0s", "1h"} {
		t.Run(delay, func(t *testing.T) {
			t.Parallel()
			// The worker outlives its stop signal, so only a kill ends it in time.
			w := startBusy(t, weirtest.Env{"WEIR_DRAIN_DELAY": delay, "WEIR_STOP_SIGNAL": "WINCH", "WEIR_STOP_TIMEOUT": "1h"})
			w.Signal(syscall.SIGTERM)
			w.AwaitReady(false)
			w.Signal(syscall.SIGINT)
			assert.Equal(t, "ABORTED", (<-w.queued).Refusal())
			assert.Equal(t, "ABORTED", (<-w.running).Refusal())
			assert.Equal(t, 1, w.Wait())
			assert.Contains(t, w.Log(), "second signal")
			assert.False(t, weirtest.Alive(w.held.PID))
		})
	}
}

func TestTheAdminPortOutlastsTheWorkers(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{"WEIR_STOP_SIGNAL": "WINCH", "WEIR_STOP_TIMEOUT": "1h"})
	w.Signal(syscall.SIGTERM)
	w.finish(t)
	w.AwaitLog(`"drained"`)
	assert.Equal(t, 2.0, w.Metric("weir_requests_total", `code="200"`))

	require.NoError(t, syscall.Kill(w.held.PID, syscall.SIGKILL))
	assert.Zero(t, w.Wait())
}

func TestTheDrainSubcommandMayBeRepeatedAndFollowedBySIGTERM(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	w := startBusy(t, weirtest.Env{})
	for range 2 {
		output, code := weirtest.Run(t, weirtest.Env{"WEIR_ADMIN_LISTEN": w.AdminAddr}, "drain")
		require.Zero(t, code, output)
		w.AwaitReady(false)
	}
	w.Signal(syscall.SIGTERM)
	awaitTrafficPortClosed(t, w.Weir)
	w.finish(t)
	assert.Zero(t, w.Wait())
}

func TestDrainedAnswersWhenTheDrainEnds(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{"WEIR_ADMIN_TOKEN": "t"})
	w.Signal(syscall.SIGTERM)
	w.AwaitReady(false)
	drained := w.askDrained()
	weirtest.Await(t, "/drained to be waiting", func() bool {
		return strings.Contains(w.Admin(http.MethodGet, "/debug/pprof/goroutine?debug=1", "t").Body, "awaitDrain")
	})
	assert.Empty(t, drained)

	w.finish(t)
	assert.Equal(t, "drained\n", (<-drained).Body)
	assert.False(t, weirtest.Alive(w.held.PID))
	assert.Zero(t, w.Wait())
}

func TestNoCallerCanStopOrChangeAnythingByDefault(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{})
	for _, path := range []string{"/abort?running=true", "/reload", "/drain", "/drained", "/status", "/debug/pprof/", "/debug/pprof/profile"} {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			for _, token := range []string{"", " ", "none"} {
				status := w.Admin(method, path, token).Status
				readOnly := method == http.MethodGet && (path == "/drained" || path == "/status")
				assert.Equal(t, readOnly, status < 400, "%s %s gave %d", method, path, status)
			}
		}
	}
	w.finish(t)

	// On the traffic port these paths are the app's.
	for _, path := range []string{"/abort", "/reload", "/drained", "/metrics"} {
		assert.Equal(t, strconv.Itoa(w.held.PID), weirtest.Fetch(http.MethodPost, w.URL+path, nil).Body)
	}
	assert.True(t, w.Ready())
	assert.Zero(t, w.Metric("weir_worker_exits_total"))
}

func TestAWorkersWholeGroupStopsWithWeir(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Start(t, nil, under(`"$@"; exit`, app)...)
	grandchild, err := strconv.Atoi(w.Get("/").Body)
	require.NoError(t, err)
	require.NotEqual(t, w.Pool().Workers[0].PID, grandchild)

	w.Signal(syscall.SIGTERM)
	assert.Zero(t, w.Wait())
	awaitGone(t, grandchild)
}
