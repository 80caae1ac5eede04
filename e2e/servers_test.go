package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// An example is a line of the manual that runs weir.
type example struct {
	env     weirtest.Env
	command []string
}

func readExamples(t *testing.T, page string) (examples []example) {
	text, err := os.ReadFile("../docs/" + page)
	require.NoError(t, err)
	for _, line := range regexp.MustCompile(`(?m)^(WEIR_.* )?weir -- .+$`).FindAllString(string(text), -1) {
		env, command := parseRecipe(t, line)
		examples = append(examples, example{env, command})
	}
	return examples
}

// startServer runs a real server's command among the apps in testdata/servers,
// each of which waits for as many milliseconds as the query says.
func startServer(t *testing.T, env weirtest.Env, command ...string) *weirtest.Weir {
	weirtest.Require(t, command[0])
	env["PYTHONDONTWRITEBYTECODE"] = "1"
	return weirtest.StartUnder(t, []string{"sh", "-c", `cd testdata/servers && exec "$@"`, "sh"}, env, command...)
}

func TestEveryRecipeLosesNoRequestThroughAWorkersWholeLife(t *testing.T) {
	t.Parallel()
	var servers []string
	for _, r := range readExamples(t, "recipes.md") {
		servers = append(servers, r.command[0])
		t.Run(r.command[0], func(t *testing.T) {
			t.Parallel()
			// Without a fixed number of slots, one worker could wait for any number of requests.
			r.env["WEIR_CONCURRENCY"] = cmp.Or(r.env["WEIR_CONCURRENCY"], "2")
			slots, err := strconv.Atoi(r.env["WEIR_CONCURRENCY"])
			require.NoError(t, err)
			r.env["WEIR_MAX_WORKERS"], r.env["WEIR_MAX_REQUESTS"], r.env["WEIR_IDLE_TIMEOUT"] = "2", fmt.Sprint(40*slots), "500ms"
			r.env["WEIR_LOG_LEVEL"] = "debug" // which says when a worker is ready
			w := startServer(t, r.env, r.command...)

			// The requests are slow, so that even a busy machine keeps the queue full.
			stopTrickle := keepBusy(t, w, 1, "/?80")
			stopFlood := keepBusy(t, w, 8*slots, "/?80")
			weirtest.Await(t, "growth", func() bool { return len(workersIn(w, "ready")) == 2 })
			awaitExits(t, w, "max_requests", 1)

			old := workersIn(w, "ready")
			w.Signal(syscall.SIGHUP)
			w.AwaitLog("reloaded the workers")
			for _, pid := range workersIn(w, "ready") {
				assert.NotContains(t, old, pid)
			}

			stopFlood()
			weirtest.Await(t, "shrinking", func() bool { return w.Pool().TargetWorkers == 1 })
			last := awaitSettled(t, w, 1)
			stopTrickle()

			for _, answer := range stopDuringRequests(t, w) {
				last = append(last, servedBy(t, <-answer))
			}
			assert.Zero(t, w.Wait())
			assert.False(t, slices.ContainsFunc(last, weirtest.Alive))
			assertNoTrouble(t, w.Log())
		})
	}
	assert.Subset(t, servers, []string{"gunicorn", "uvicorn", "puma", "php", "node"})
}

// assertNoTrouble allows two warnings: another test may take a port, and Puma
// ignores a signal that comes while it is starting.
func assertNoTrouble(t *testing.T, log string) {
	wasReady := map[int]bool{}
	for _, line := range regexp.MustCompile(`\{"time".*`).FindAllString(log, -1) {
		var entry struct {
			Level, Msg string
			PID        int
		}
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		switch {
		case entry.Msg == "worker is ready":
			wasReady[entry.PID] = true
		case strings.Contains(entry.Msg, "did not stop in time"):
			assert.False(t, wasReady[entry.PID], line)
		case entry.Level == "WARN", entry.Level == "ERROR":
			assert.Contains(t, entry.Msg, "took the worker's port")
		}
	}
	assert.NotEmpty(t, wasReady)
}

// stopDuringRequests sends SIGTERM as soon as weir has some slow requests.
func stopDuringRequests(t *testing.T, w *weirtest.Weir) (answers []<-chan weirtest.Answer) {
	const requests = 6
	before := w.Pool().Requests
	for range requests {
		answers = append(answers, w.Go("/?100"))
	}
	weirtest.Await(t, fmt.Sprint(requests, " requests to arrive"), func() bool {
		ended, pool := w.Pool().Requests, w.Pool() // in this order, so that none counts twice
		return int(ended-before)+pool.InFlight+pool.Queued >= requests
	})
	w.Signal(syscall.SIGTERM)
	return answers
}

func TestAReloadToAnAppThatAcceptsButFailsToImportKeepsTheOldWorkers(t *testing.T) {
	t.Parallel()
	broken := newFlag(t)
	w := startServer(t, weirtest.Env{"WEIR_WORKERS": "2", "BROKEN": broken.path}, "gunicorn", "-b", "127.0.0.1:{port}", "broken:app")
	old := awaitSettled(t, w, 2)
	defer keepBusy(t, w, 3, "/?10")()

	broken.raise()
	w.Signal(syscall.SIGHUP)
	assert.Contains(t, w.AwaitLog("the reload failed"), "exited with code 3 before it was ready")
	assert.Contains(t, w.Log(), "a bad deploy")
	assert.Equal(t, old, awaitSettled(t, w, 2))
}
