package e2e

import (
	"net/http"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/weirtest"
)

const adminToken = "open sesame"

func TestProbesAndStatusAnswerWhileTheQueueIsFull(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{"WEIR_MAX_QUEUE": "1", "WEIR_QUEUE_ORDER": "fifo"})
	require.Equal(t, "QUEUE_FULL", w.Get("/").Refusal())

	assert.True(t, w.Ready())
	assert.Equal(t, http.StatusOK, w.Admin(http.MethodGet, "/livez", "").Status)
	pool := w.Pool()
	assert.Equal(t, []int{1, 1, 1}, []int{pool.InFlight, pool.Limit, pool.Queued})
	assert.EqualValues(t, 1, pool.Refused["QUEUE_FULL"])
	require.Len(t, pool.Workers, 1)
	pool.Workers[0].MemoryBytes = 0
	assert.Equal(t, status.Worker{PID: w.held.PID, State: "ready", InFlight: 1}, pool.Workers[0])
	w.finish(t)
}

func TestTheAdminPortShowsNoCommandLineSecretOrRequestText(t *testing.T) {
	t.Parallel()
	command := append(weirtest.NewApp(t).On("{socket}").Command(), "--password=hush")
	w := weirtest.Start(t, weirtest.Env{"WEIR_ADMIN_TOKEN": "hush"}, command...)
	w.Get("/hush?hush")
	w.Get("/exit/3")
	w.AwaitMetric(1, "weir_worker_exits_total")
	for _, path := range []string{"/", "/status", "/metrics", "/readyz", "/debug/pprof/cmdline"} {
		body := w.Admin(http.MethodGet, path, "hush").Body
		assert.NotContains(t, body, "hush", path)
		assert.NotContains(t, body, command[0], path)
	}
}

func TestOnlyTheTokenOpensTheCallsThatChangeThings(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{"WEIR_ADMIN_TOKEN": adminToken + "\n"})
	for _, wrong := range []string{"", "open", adminToken + "!", "OPEN SESAME"} {
		for path, method := range map[string]string{"/abort": http.MethodPost, "/reload": http.MethodPost, "/debug/pprof/heap": http.MethodGet} {
			assert.Equal(t, http.StatusUnauthorized, w.Admin(method, path, wrong).Status, "%s with %q", path, wrong)
		}
	}
	assert.Equal(t, http.StatusMethodNotAllowed, w.Admin(http.MethodGet, "/abort", adminToken).Status)
	assert.Equal(t, http.StatusBadRequest, w.Admin(http.MethodPost, "/abort?running=perhaps", adminToken).Status)
	heap := weirtest.Fetch(http.MethodGet, w.AdminURL+"/debug/pprof/heap?debug=1", http.Header{"Authorization": {"bearer  " + adminToken}})
	assert.Contains(t, heap.Body, "heap profile")
	w.finish(t)
}

func TestAbortEmptiesTheQueueAndOnRequestEndsRunningWork(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{"WEIR_ADMIN_TOKEN": adminToken})
	require.Equal(t, http.StatusOK, w.Admin(http.MethodPost, "/abort", adminToken).Status)
	assert.Equal(t, "ABORTED", (<-w.queued).Refusal())
	assert.Equal(t, 1.0, w.Metric("weir_refused_total", `reason="ABORTED"`))
	assert.Empty(t, w.running)

	require.Equal(t, http.StatusOK, w.Admin(http.MethodPost, "/abort?running=true", adminToken).Status)
	assert.Equal(t, "ABORTED", (<-w.running).Refusal())
	w.held.Release()
	assert.Equal(t, http.StatusOK, w.Get("/").Status, "weir goes on serving")
}

func TestSIGHUPAndPostReloadReplaceTheWorkers(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_ADMIN_TOKEN": adminToken, "WEIR_WORKERS": "1"}, weirtest.NewApp(t).Command()...)
	first := w.Get("/").Body
	assert.Equal(t, "reloaded\n", w.Admin(http.MethodPost, "/reload", adminToken).Body)
	second, err := strconv.Atoi(w.Get("/").Body)
	require.NoError(t, err)
	assert.NotEqual(t, first, strconv.Itoa(second))

	w.Signal(syscall.SIGHUP)
	awaitGone(t, second)
	assert.Equal(t, http.StatusOK, w.Get("/").Status)
}

func TestAnUpstreamCannotBeReloadedAndSIGHUPDoesNoHarm(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_ADMIN_TOKEN": adminToken, "WEIR_UPSTREAM": weirtest.NewApp(t).Serve()})
	assert.Equal(t, http.StatusConflict, w.Admin(http.MethodPost, "/reload", adminToken).Status)
	w.Signal(syscall.SIGHUP)
	w.AwaitLog("SIGHUP")
	assert.Equal(t, http.StatusOK, w.Get("/").Status)
}
