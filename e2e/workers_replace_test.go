package e2e

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func TestRecyclingFailsNoRequestAndNoReadinessProbe(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setting, value, script, reason string }{
		"by requests":          {"WEIR_MAX_REQUESTS", "10", `exec "$@"`, "max_requests"},
		"by age":               {"WEIR_MAX_AGE", "300ms", `exec "$@"`, "max_age"},
		"with an index to use": {"WEIR_MAX_REQUESTS", "10", `[ {index} = 0 ] && exec "$@"`, "max_requests"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "1", c.setting: c.value}, under(c.script, weirtest.NewApp(t))...)
			defer keepBusy(t, w, 3, "/sleep/10ms")()
			weirtest.Await(t, "three recycles", func() bool {
				require.True(t, w.Ready())
				return w.Pool().Exits[c.reason] >= 3
			})
			assert.Zero(t, w.Pool().Exits["start_failed"])
		})
	}
}

func TestMemoryCountsTheWholeGroup(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_MAX_MEMORY": "100Mi"}, under(`"$@"; true`, weirtest.NewApp(t))...)
	big := servedBy(t, w.Get("/grow/100"))
	awaitExits(t, w, "max_memory", 1)
	assert.False(t, weirtest.Alive(big))
	servedBy(t, w.Get("/"))
}

func TestAReplacementIsReadyBeforeTheOldWorkerDrains(t *testing.T) {
	t.Parallel()
	app, slow := weirtest.NewApp(t), newFlag(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "1", "WEIR_CONCURRENCY": "2"}, under(slow.blocks()+`exec "$@"`, app)...)
	running := w.Go("/hold/a")
	held := app.Next()

	slow.raise()
	w.Signal(syscall.SIGHUP)
	w.AwaitMetric(1, "weir_workers", `state="starting"`)
	assert.Equal(t, held.PID, servedBy(t, w.Get("/")))

	slow.lower()
	w.AwaitLog("reloaded the workers")
	assert.Equal(t, []int{held.PID}, workersIn(w, "draining"))
	assert.NotEqual(t, held.PID, servedBy(t, w.Get("/")))
	held.Release()
	assert.Equal(t, held.PID, servedBy(t, <-running))
	awaitSettled(t, w, 1)
}

func TestABadReloadKeepsTheOldWorkers(t *testing.T) {
	t.Parallel()
	bad := newFlag(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "3"}, under(bad.then("exit 1")+`exec "$@"`, weirtest.NewApp(t))...)
	old := awaitSettled(t, w, 3)
	defer keepBusy(t, w, 3, "/sleep/10ms")()

	bad.raise()
	w.Signal(syscall.SIGHUP)
	assert.Contains(t, w.AwaitLog("the reload failed"), "exited with code 1")
	assert.Equal(t, old, awaitSettled(t, w, 3))
	assert.EqualValues(t, 1, w.Pool().Exits["start_failed"], "it stops at the first")
	assert.True(t, w.Ready())

	bad.lower()
	w.Signal(syscall.SIGHUP)
	w.AwaitLog("reloaded the workers")
	for _, pid := range awaitSettled(t, w, 3) {
		assert.NotContains(t, old, pid)
	}
}

func TestABadReloadOfIndexedWorkersCostsOnlyTheFirst(t *testing.T) {
	t.Parallel()
	bad := newFlag(t)
	script := bad.then("exit 1") + `echo "index {index}"; exec "$@"`
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "2"}, under(script, weirtest.NewApp(t).On("{socket}"))...)
	old := awaitSettled(t, w, 2)

	bad.raise()
	w.Signal(syscall.SIGHUP)
	w.AwaitLog("the reload failed")
	awaitExits(t, w, "start_failed", 3)
	assert.Contains(t, old, servedBy(t, w.Get("/")))

	bad.lower()
	assert.Len(t, slices.DeleteFunc(awaitSettled(t, w, 2), func(pid int) bool { return slices.Contains(old, pid) }), 1)
	assert.Equal(t, 2, strings.Count(w.Log(), "index 0\n"))
	assert.NotContains(t, w.Log(), "index 2\n")
}

func TestAnEndlessHandlerThatIgnoresSIGTERMIsKilledAndReplaced(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_TIMEOUT": "2s", "WEIR_STOP_TIMEOUT": "2s"}, app.Command()...)
	pid := servedBy(t, w.Get("/stubborn"))
	answer := w.Get("/hold/forever")
	assert.Equal(t, http.StatusGatewayTimeout, answer.Status)
	assert.Equal(t, "WORKER_TIMEOUT", answer.Refusal())
	assert.NotEqual(t, pid, servedBy(t, w.Get("/")))

	w.AwaitLog("ignoring SIGTERM")
	w.AwaitLog("is killed")
	awaitExits(t, w, "hung", 1)
	assert.False(t, weirtest.Alive(pid))
}

func TestOnAbortKillReplacesAWorkerOnceItsOtherRequestsEnd(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	env := weirtest.Env{"WEIR_ON_ABORT": "kill", "WEIR_STOP_TIMEOUT": "100ms", "WEIR_WORKERS": "1", "WEIR_CONCURRENCY": "2"}
	w := weirtest.Start(t, env, app.Command()...)
	other := w.Go("/hold/other")
	held := app.Next()
	client := dialAndSend(t, w, "GET /hold/abandoned HTTP/1.1\r\nHost: a\r\n\r\n")
	app.Next()
	client.Close()

	w.AwaitMetric(1, "weir_workers", `state="draining"`)
	assert.NotEqual(t, held.PID, servedBy(t, w.Get("/")))
	held.Release()
	assert.Equal(t, held.PID, servedBy(t, <-other))
	awaitExits(t, w, "abandoned", 1)
}

func TestTheStopSignalCanBeChosen(t *testing.T) {
	t.Parallel()
	script := `trap 'echo got USR2; kill $!; exit' USR2; "$@" & wait`
	w := weirtest.Start(t, weirtest.Env{"WEIR_STOP_SIGNAL": "USR2"}, under(script, weirtest.NewApp(t))...)
	w.Signal(syscall.SIGTERM)
	assert.Zero(t, w.Wait())
	assert.Contains(t, w.Log(), "got USR2")
}

func TestAWorkerThatExitsZeroUnaskedIsLostAndReplaced(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, nil, weirtest.NewApp(t).Command()...)
	first := servedBy(t, w.Get("/"))
	assert.Equal(t, "WORKER_FAILED", w.Get("/exit/0").Refusal())
	assert.NotEqual(t, first, servedBy(t, w.Get("/")))
	assert.Contains(t, w.AwaitLog("exited unasked"), "code 0")
	awaitExits(t, w, "crashed", 1)
	assert.EqualValues(t, 1, w.Pool().Exits["crashed"], "the request that killed it was not sent to the next")
}

func TestAWorkerThatStopsListeningIsReplaced(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "1"}, weirtest.NewApp(t).Command()...)
	deaf := servedBy(t, w.Get("/deafen"))
	assert.NotEqual(t, deaf, servedBy(t, w.Get("/")))
	awaitExits(t, w, "unreachable", 1)
}

func TestWhenTheOnlyWorkerCannotRestartWeirIsNotReady(t *testing.T) {
	t.Parallel()
	bad := newFlag(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_QUEUE_TIMEOUT": "200ms"}, under(bad.then("exit 1")+`exec "$@"`, weirtest.NewApp(t))...)
	bad.raise()
	require.NoError(t, syscall.Kill(servedBy(t, w.Get("/")), syscall.SIGKILL))
	w.AwaitReady(false)
	assert.Equal(t, "NO_WORKER", w.Get("/").Refusal())
	for _, delay := range []string{`"100ms"`, `"200ms"`, `"400ms"`} {
		assert.Contains(t, w.AwaitLog(delay), "did not start")
		assert.False(t, w.Ready())
	}
	assert.Equal(t, http.StatusOK, w.Admin(http.MethodGet, "/livez", "").Status)

	bad.lower()
	w.AwaitReady(true)
	servedBy(t, w.Get("/"))
}

func TestABusyWorkerIsNeverTakenForDead(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "1", "WEIR_CONCURRENCY": "1", "WEIR_MAX_QUEUE": "1"}, app.Command()...)
	pid := servedBy(t, w.Get("/"))
	weirtest.Pause(t, pid) // as busy as can be: it answers nothing
	running := w.Go("/")
	w.AwaitMetric(1, "weir_in_flight")
	queued := w.Go("/")
	w.AwaitMetric(1, "weir_queued")
	weirtest.Await(t, "longer than any check on a worker takes", func() bool {
		require.True(t, w.Ready())
		require.Equal(t, []int{pid}, workersIn(w, "ready"))
		time.Sleep(50 * time.Millisecond)
		return w.Metric("weir_oldest_request_seconds") > 3
	})

	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	assert.Equal(t, pid, servedBy(t, <-running))
	assert.Equal(t, pid, servedBy(t, <-queued))
}

func TestAWorkerThatOnlyFailsIsSetAsideAndThenReplaced(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_WORKERS": "2", "WEIR_CONCURRENCY": "1"}, weirtest.NewApp(t).Command()...)
	broken := servedBy(t, w.Get("/break"))
	failed := 0
	weirtest.Await(t, "its replacement", func() bool {
		if w.Get("/sleep/20ms").Status != http.StatusOK {
			failed++
		}
		return !weirtest.Alive(broken)
	})
	assert.Less(t, failed, 20)
	w.AwaitLog("is set aside")
	awaitExits(t, w, "failing", 1)
}
