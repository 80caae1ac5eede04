package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/internal/weirtest"
)

func TestFiveWorkersShrinkToTwoWhileSlowRequestsTrickleIn(t *testing.T) {
	t.Parallel()
	env := weirtest.Env{"WEIR_MIN_WORKERS": "2", "WEIR_MAX_WORKERS": "5", "WEIR_CONCURRENCY": "1", "WEIR_IDLE_TIMEOUT": "500ms"}
	w := weirtest.Start(t, env, weirtest.NewApp(t).On("{socket}").Command()...)
	defer keepBusy(t, w, 1, "/sleep/200ms")()
	stop := keepBusy(t, w, 20, "/sleep/100ms")
	five := awaitSettled(t, w, 5)
	stop()

	two := awaitSettled(t, w, 2)
	for _, pid := range five {
		if !slices.Contains(two, pid) {
			assert.False(t, weirtest.Alive(pid))
		}
	}

	// Each change of the count is one line, and nothing else fills the log.
	changes, log := 0, w.Log()
	for _, decision := range w.Pool().Decisions {
		if strings.HasPrefix(decision.Explanation, "workers") {
			changes++
			w.AwaitLog(decision.Explanation)
		}
	}
	assert.GreaterOrEqual(t, changes, 2)
	assert.LessOrEqual(t, strings.Count(log, "\n"), changes+2)
}

func TestThePoolSleepsAndWakesAnyNumberOfTimes(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_MIN_WORKERS": "0", "WEIR_IDLE_TIMEOUT": "100ms"}, app.Command()...)
	assert.Empty(t, w.Pool().Workers)
	for range 5 {
		// Idleness counts from the end of work, so this does not cost the worker its place.
		pid := servedBy(t, w.Get("/sleep/250ms"))
		awaitSettled(t, w, 0)
		assert.False(t, weirtest.Alive(pid))
		assert.True(t, w.Ready())
	}
	assert.EqualValues(t, 5, w.Pool().Exits["idle"])
}

func TestARequestThatComesAsThePoolFallsAsleepIsServed(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_MIN_WORKERS": "0", "WEIR_IDLE_TIMEOUT": "1ms"}, weirtest.NewApp(t).Command()...)
	weirtest.Await(t, "ten naps", func() bool {
		for pause := range 8 { // from well under the timeout to well over it
			time.Sleep(time.Duration(pause) * 250 * time.Microsecond)
			servedBy(t, weirtest.Fetch(http.MethodPost, w.URL, nil))
		}
		return w.Pool().Exits["idle"] >= 10
	})
}

func TestARefusalWakesAPoolThatHasNoQueue(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_MIN_WORKERS": "0", "WEIR_MAX_QUEUE": "0"}, weirtest.NewApp(t).Command()...)
	assert.Equal(t, http.StatusServiceUnavailable, w.Get("/").Status)
	awaitSettled(t, w, 1)
	servedBy(t, w.Get("/"))
}

func TestWaitersSpreadOverWorkersThatComeLater(t *testing.T) {
	t.Parallel()
	app, late := weirtest.NewApp(t), newFlag(t)
	late.raise()
	script := `if [ {index} != 0 ]; then ` + late.blocks() + `fi; exec "$@"`
	w := weirtest.Listen(t, weirtest.Env{"WEIR_WORKERS": "3", "WEIR_CONCURRENCY": "2"}, under(script, app)...)
	for i := range 10 {
		w.Go(fmt.Sprint("/hold/", i))
	}
	w.AwaitMetric(8, "weir_queued")
	w.AwaitMetric(2, "weir_in_flight")
	assert.False(t, w.Ready(), "it has not had its minimum")

	late.lower()
	running := map[int]int{}
	for range 6 {
		running[app.Next().PID]++
	}
	for _, pid := range awaitSettled(t, w, 3) {
		assert.Equal(t, 2, running[pid])
	}
}

func TestCrashesWhileStartingAndStoppingLeaveTheCountRight(t *testing.T) {
	t.Parallel()
	crash := newFlag(t)
	env := weirtest.Env{"WEIR_MAX_WORKERS": "3", "WEIR_CONCURRENCY": "1"}
	w := weirtest.Start(t, env, under(`echo "began $$"; `+crash.then("rm "+crash.path+" && exit 1")+`exec "$@"`, weirtest.NewApp(t))...)
	servedBy(t, w.Get("/trap/9"))
	w.Signal(syscall.SIGHUP)
	awaitExits(t, w, "reload", 1)
	crash.raise()

	defer keepBusy(t, w, 20, "/sleep/100ms")()
	weirtest.Await(t, "the maximum, and no other process", func() bool {
		listed := awaitSettled(t, w, 3)
		var alive []int
		for line := range strings.Lines(w.Log()) {
			var pid int
			if _, err := fmt.Sscanf(line, "began %d", &pid); err == nil && weirtest.Alive(pid) {
				alive = append(alive, pid)
			}
		}
		slices.Sort(alive)
		return slices.Equal(listed, alive)
	})
	assert.EqualValues(t, 1, w.Pool().Exits["start_failed"])
}
