package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mattn/go-shellwords"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// recipe returns the settings and the command under a heading of the
// manual, with app in place of each program.
func recipe(t *testing.T, page, heading string, app *weirtest.App) (weirtest.Env, []string) {
	t.Helper()
	manual, err := os.ReadFile("../docs/" + page)
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)## " + heading + "\n\n```sh\n(.*?)```").FindSubmatch(manual)
	require.NotNil(t, block, heading)
	script := regexp.MustCompile(`\./\w+ \{port\}`).ReplaceAllLiteralString(string(block[1]), strings.Join(app.Command(), " "))
	return parseRecipe(t, script)
}

// parseRecipe splits a shell line that runs weir into its settings and its command.
func parseRecipe(t *testing.T, script string) (weirtest.Env, []string) {
	t.Helper()
	assignments, words, err := shellwords.ParseWithEnvs(strings.ReplaceAll(script, "\\\n", ""))
	require.NoError(t, err)
	require.Equal(t, []string{"weir", "--"}, words[:2])
	env := weirtest.Env{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		env[name] = value
	}
	return env, words[2:]
}

func startPoolsRecipe(t *testing.T, heading string) (*weirtest.Weir, *weirtest.App) {
	t.Helper()
	app := weirtest.NewApp(t)
	env, command := recipe(t, "pools.md", heading, app)
	return weirtest.Start(t, env, command...), app
}

// enqueue sends a request with one header, and waits until it is in the queue.
func enqueue(w *weirtest.Weir, path, name, value string) <-chan weirtest.Answer {
	queued := w.Metric("weir_queued")
	answer := w.Go(path, name, value)
	w.AwaitMetric(queued+1, "weir_queued")
	return answer
}

func TestABusyPoolDelaysNoOtherAndOneDrainCoversBoth(t *testing.T) {
	t.Parallel()
	w, app := startPoolsRecipe(t, "Several pools")
	running := w.Go("/render/hold/first")
	renderer := app.Next()
	queued := w.Go("/render/second")
	w.AwaitMetric(1, "weir_queued", `pool="render"`)

	web, err := strconv.Atoi(w.Get("/renders").Body)
	require.NoError(t, err)
	pools := w.Status().Pools
	assert.Equal(t, []int{web, renderer.PID}, []int{pools[0].Workers[0].PID, pools[1].Workers[0].PID})
	assert.Equal(t, 1.0, w.Metric("weir_requests_total", `pool="default"`))
	assert.Zero(t, w.Metric("weir_requests_total", `pool="render"`))

	w.Signal(syscall.SIGTERM)
	w.AwaitReady(false)
	renderer.Release()
	assert.Equal(t, http.StatusOK, (<-running).Status)
	assert.Equal(t, strconv.Itoa(renderer.PID), (<-queued).Body)
	assert.Zero(t, w.Wait())
	assert.False(t, weirtest.Alive(web) || weirtest.Alive(renderer.PID))
}

func TestARouteAtItsCapBlocksNoOtherAndNoSpellingEvadesIt(t *testing.T) {
	t.Parallel()
	w, app := startPoolsRecipe(t, "Capping one endpoint")
	w.Go("/export/hold/first")
	first := app.Next()
	spellings := []string{"/export", "/%65xport/", "//export/", "/a/../export/", "/export%2Fall"}
	var answers []<-chan weirtest.Answer
	for _, path := range spellings {
		answers = append(answers, enqueue(w, path, "Accept", "*/*"))
	}
	assert.Equal(t, http.StatusOK, w.Get("/exports").Status)

	first.Release()
	for _, answer := range answers {
		require.NoError(t, (<-answer).Err)
	}
	w.AwaitMetric(float64(1+len(spellings)), "weir_requests_total", `route="export"`)
	assert.Equal(t, 1.0, w.Metric("weir_requests_total", `route="default"`))
}

func TestATenantAtItsCapDelaysNoOther(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	env, command := recipe(t, "pools.md", "Fair shares", app)
	env["WEIR_MAX_QUEUE"], env["WEIR_QUEUE_ORDER"] = "1", "fifo"
	w := weirtest.Start(t, env, command...)
	w.Go("/hold/first", "X-Customer", "loud")
	first := app.Next()
	second := enqueue(w, "/", "X-Customer", "loud")

	third := w.Get("/", "X-Customer", "loud")
	assert.Equal(t, http.StatusTooManyRequests, third.Status)
	assert.Equal(t, "TENANT_LIMIT", third.Refusal())
	assert.Equal(t, http.StatusOK, w.Get("/", "X-Customer", "quiet").Status)
	first.Release()
	assert.Equal(t, http.StatusOK, (<-second).Status)
}

func TestUrgentRequestsGoFirstButNotOnALowRoute(t *testing.T) {
	t.Parallel()
	w, app := startPoolsRecipe(t, "Priority")
	w.Go("/hold/running")
	held := app.Next()
	enqueue(w, "/reports/hold/report", "Priority", "0")
	enqueue(w, "/hold/bulk", "Priority", "6")
	enqueue(w, "/hold/usual", "Accept", "*/*")
	enqueue(w, "/hold/urgent", "Priority", "u=1, i")
	for _, want := range []string{"urgent", "usual", "bulk", "report"} {
		held.Release()
		held = app.Next()
		assert.Equal(t, want, held.Name)
	}
}

func TestWithNoDefaultPoolReadinessRoutesAndReloadCoverTheNamedOnes(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	env := weirtest.Env{
		"WEIR_POOLS": "spawned,down", "WEIR_ADMIN_TOKEN": adminToken,
		"WEIR_POOL_SPAWNED_COMMAND": strings.Join(app.Command(), " "), "WEIR_POOL_SPAWNED_MATCH": "/a, POST /b/",
		"WEIR_POOL_DOWN_UPSTREAM": app.Serve(), "WEIR_POOL_DOWN_READY_PATH": "/status/503", "WEIR_POOL_DOWN_MATCH": "/c",
	}
	order, _ := weirtest.Run(t, env, "check")
	assert.Regexp(t, `\n# spawned +default +/a, POST /b/\n# down +default +/c\n$`, order)

	w := weirtest.Listen(t, env)
	before := w.Get("/a").Body
	w.AwaitMetric(1, "weir_workers", `pool="spawned"`, `state="ready"`) // a worker may serve just before it is shown
	assert.Equal(t, "pool down is waiting for workers\n", w.Admin(http.MethodGet, "/readyz", "").Body)
	assert.Equal(t, "NO_ROUTE", w.Get("/b/").Refusal())
	assert.Equal(t, 1.0, w.Metric("weir_requests_total", `route="none"`, `code="404"`))
	assert.Equal(t, "reloaded\n", w.Admin(http.MethodPost, "/reload", adminToken).Body)
	assert.NotEqual(t, before, w.Get("/a").Body)
}

func TestAPoolThatCannotStartIsNamedAndEndsWeir(t *testing.T) {
	t.Parallel()
	env := weirtest.Env{"WEIR_POOLS": "mail", "WEIR_POOL_MAIL_COMMAND": "false", "WEIR_POOL_MAIL_MATCH": "/mail"}
	output, code := weirtest.Run(t, env, append([]string{"--"}, weirtest.NewApp(t).Command()...)...)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "weir: pool mail: ")
}
