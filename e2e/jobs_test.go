package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func TestTheJobsRecipe(t *testing.T) {
	t.Parallel()
	weirtest.Require(t, "curl")
	app := weirtest.NewApp(t)
	env, command := recipe(t, "jobs.md", "Recipe", app)
	env["WEIR_JOBS_DIR"] = t.TempDir()
	w := weirtest.Start(t, env, command...)

	manual, err := os.ReadFile("../docs/jobs.md")
	require.NoError(t, err)
	script := regexp.MustCompile("(?s)```sh\n(job=.*?)```").FindSubmatch(manual)[1]
	output, err := exec.Command("sh", "-ec", strings.ReplaceAll(string(script), "localhost:8080", w.Addr)).Output()
	require.NoError(t, err)
	assert.Equal(t, strconv.Itoa(w.Pool().Workers[0].PID), string(output), "the app's answer")
	w.AwaitMetric(1, "weir_jobs_ended_total", `outcome="succeeded"`)
	assert.Zero(t, w.Pool().Jobs.Kept)
}

func TestAJobsLife(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_ACCESS_LOG": "true"})
	accepted := w.offer("/hold/first", "")
	first := accepted.Header.Get("Location")
	assert.Equal(t, http.StatusAccepted, accepted.Status)
	assert.Equal(t, "respond-async", accepted.Header.Get("Preference-Applied"))
	assert.Regexp(t, `^/\.weir/jobs/[0-9a-f]{48}$`, first)
	held := app.Next()
	second := w.submit("/status/404", "")
	assert.Equal(t, []string{"running", "waiting"}, []string{w.state(first), w.state(second)})
	assert.Equal(t, http.StatusAccepted, w.Get(second, "Prefer", "wait=1").Status)
	assert.Equal(t, []float64{1, 1}, []float64{w.Metric("weir_jobs_waiting"), w.Metric("weir_jobs_running")})
	assert.GreaterOrEqual(t, w.Metric("weir_jobs_oldest_seconds"), 1.0)
	text, _ := weirtest.Run(t, weirtest.Env{"WEIR_ADMIN_LISTEN": w.AdminAddr}, "status")
	assert.Regexp(t, `jobs +1 waiting, 1 running, the oldest \d+s old`, text)

	held.Release()
	assert.Equal(t, http.StatusNotFound, w.result(second).Status)
	for range 2 {
		assert.Equal(t, strconv.Itoa(os.Getpid()), w.result(first).Body)
	}
	assert.Equal(t, http.StatusOK, w.call(http.MethodHead, first, nil).Status)
	assert.Equal(t, http.StatusMethodNotAllowed, w.call(http.MethodPost, first, nil).Status)
	assert.Equal(t, http.StatusNoContent, w.forget(first).Status)
	for _, gone := range []weirtest.Answer{w.Get(first), w.forget(first), w.Get(second + "00"), w.Get(second[:len(second)-2]), w.Get("/.weir/jobs/")} {
		assert.Equal(t, "NO_JOB", gone.Refusal())
	}
	assert.Zero(t, w.Metric("weir_jobs_oldest_seconds"))
	assert.Equal(t, 2.0, w.Metric("weir_requests_total", `route="(jobs)"`))
	assert.NotContains(t, w.Log(), first)
}

func TestOnlyAListedRequestThatPrefersItBecomesAJob(t *testing.T) {
	t.Parallel()
	upstream := weirtest.NewApp(t).Serve()
	w := startJobs(t, upstream, weirtest.Env{"WEIR_JOBS_MATCH": "/echo"})
	assert.Equal(t, http.StatusAccepted, w.offer("/%65cho", "").Status)
	assert.Equal(t, http.StatusOK, w.offer("/other", "").Status)
	assert.Equal(t, http.StatusOK, w.Get("/echo", "Prefer", "wait=5").Status)
	assert.Equal(t, http.StatusOK, w.call(http.MethodHead, "/echo", nil, "Prefer", "respond-async").Status)

	plain := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": upstream})
	assert.Equal(t, http.StatusOK, plain.Get("/.weir/jobs/1", "Prefer", "respond-async").Status)
}

func TestAJobThatEndsWithinItsWaitIsAnsweredDirectlyAndNotKept(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), nil)
	direct := w.offer("/echo", "quick", "Prefer", "wait=25")
	assert.Equal(t, []any{http.StatusOK, "quick"}, []any{direct.Status, direct.Body})
	w.AwaitMetric(0, "weir_jobs_store_ratio") // the request is let go just after its answer can be read

	slow := w.submit("/hold/slow", "", "Prefer", "wait=1")
	app.Next().Release()
	assert.Equal(t, http.StatusOK, w.result(slow).Status)
}

func TestAJobsBodiesPassWholeInAnyFramingAndSize(t *testing.T) {
	t.Parallel()
	w := startJobs(t, serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.ContentLength >= 0 {
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		} else {
			w.Header().Set("Trailer", "Size")
			defer w.Header().Set("Size", strconv.Itoa(len(body)))
		}
		w.Header().Set("Weir-Job", "forged")
		_, _ = w.Write(body)
	}), nil)
	for _, size := range []int{0, 1, 16 << 10, 100_000, 3 << 20} {
		body := make([]byte, size)
		rand.Read(body)
		assert.True(t, string(body) == w.result(w.submit("/", string(body), "Expect", "100-continue")).Body, size) //nolint:testifylint // too long to print

		chunked := w.call(http.MethodPut, "/", io.MultiReader(strings.NewReader(string(body))), "Prefer", "respond-async")
		answer := w.result(chunked.Header.Get("Location"))
		assert.True(t, string(body) == answer.Body, size) //nolint:testifylint // likewise
		assert.Equal(t, strconv.Itoa(size), answer.Header.Get("Size"), "the trailer")
	}
}

func TestJobsOverHTTP2(t *testing.T) {
	t.Parallel()
	w := startJobs(t, weirtest.NewApp(t).Serve(), nil)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	body := strings.Repeat("two ", 100_000)
	request, err := http.NewRequest(http.MethodPost, w.URL+"/echo", io.MultiReader(strings.NewReader(body)))
	require.NoError(t, err)
	request.Header.Set("Prefer", "respond-async, wait=25")
	response, err := transport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	echo, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, []any{"done", len(body)}, []any{response.Header.Get("Weir-Job"), len(echo)})
}

func TestAJobHasTheHeadersOfTheMomentItWasAccepted(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_TRUSTED_PROXIES": "none", "WEIR_ACCESS_LOG": "true"})
	w.submit("/hold/blocker", "")
	app.Next()
	w.submit("/a%2Fb?c", "", "X-Forwarded-For", "192.0.2.1", "Authorization", "Bearer x", "Prefer", "return=minimal",
		"Weir-Deadline", "1ms", "X-Envoy-Expected-Rq-Timeout-Ms", "1")
	id := regexp.MustCompile(`"request_id":"(\w+)"`).FindStringSubmatch(w.AwaitLog("/a%2Fb"))[1]
	host, accepted := w.Addr, time.Now()

	seen := make(chan *http.Request, 2)
	w.restart(weirtest.Env{"WEIR_TRUSTED_PROXIES": "loopback", "WEIR_UPSTREAM": serveHandler(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a/b" {
			seen <- r
		}
	})})
	r := <-seen
	start, err := strconv.ParseFloat(strings.TrimPrefix(r.Header.Get("X-Request-Start"), "t="), 64)
	require.NoError(t, err)
	assert.LessOrEqual(t, start, float64(accepted.UnixMicro())/1e6)
	assert.Equal(t, []string{host, "/a%2Fb?c"}, []string{r.Host, r.RequestURI})
	for _, beside := range []string{"X-Request-Start", "User-Agent", "Accept-Encoding", "Content-Length"} {
		r.Header.Del(beside)
	}
	assert.Equal(t, http.Header{
		"X-Forwarded-For": {"127.0.0.1"}, "X-Forwarded-Proto": {"http"}, "X-Forwarded-Host": {host},
		"X-Request-Id": {id}, "Authorization": {"Bearer x"}, "Prefer": {"return=minimal"},
	}, r.Header)
}

func TestAFailedJobIsRetriedAndItsLastAnswerKept(t *testing.T) {
	t.Parallel()
	runs := map[string]*atomic.Int32{"/mends": {}, "/fails": {}, "/cuts": {}, "/refuses": {}}
	w := startJobs(t, serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		count, known := runs[r.URL.Path]
		if !known {
			return
		}
		run := count.Add(1)
		switch {
		case r.URL.Path == "/cuts":
			fmt.Fprint(w, strings.Repeat("half", 10_000))
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/refuses":
			w.WriteHeader(http.StatusConflict)
		case r.URL.Path == "/fails" || run == 1:
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, "run ", run)
	}), nil)
	mends, fails, cuts, refuses := w.submit("/mends", ""), w.submit("/fails", ""), w.submit("/cuts", ""), w.submit("/refuses", "")
	for location, want := range map[string]string{mends: "200 run 2", fails: "500 run 2", refuses: "409 run 1"} {
		answer := w.result(location)
		assert.Equal(t, want, fmt.Sprint(answer.Status, " ", answer.Body))
	}
	assert.Equal(t, "WORKER_FAILED", w.result(cuts).Refusal())
	assert.EqualValues(t, 2, runs["/cuts"].Load())
	w.AwaitMetric(2, "weir_jobs_ended_total", `outcome="failed"`)
	assert.Less(t, w.Pool().Jobs.StoreBytes, int64(10_000), "the cut answers are gone")
}

func TestJobsWaitBehindLiveRequestsAndTakeNoneOfTheirRoom(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_MAX_QUEUE": "1", "WEIR_PRIORITY_HEADER": "Priority"})
	w.Go("/hold/blocker")
	blocker := app.Next()
	w.submit("/hold/job", "", "Priority", "0")
	w.AwaitMetric(1, "weir_queued")
	for range 99 {
		w.submit("/", "")
	}
	w.AwaitMetric(64, "weir_queued")
	w.Go("/hold/live", "Priority", "7")
	w.AwaitMetric(65, "weir_queued")

	blocker.Release()
	for _, want := range []string{"live", "job"} {
		held := app.Next()
		assert.Equal(t, want, held.Name)
		held.Release()
	}
	w.AwaitMetric(100, "weir_jobs_ended_total", `outcome="succeeded"`)
	assert.Zero(t, w.Metric("weir_refused_total"))
}

func TestAJobNeverFailsForWaiting(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{
		"WEIR_MAX_QUEUE": "0", "WEIR_QUEUE_TIMEOUT": "1ms", "WEIR_DEADLINE": "1ms", "WEIR_RETRIES": "0", "WEIR_ADMIN_TOKEN": adminToken,
	})
	first := w.submit("/hold/first", "")
	held := app.Next()
	second := w.submit("/", "")
	w.AwaitMetric(1, "weir_queued")
	w.awaitAge(50 * time.Millisecond)
	require.Equal(t, http.StatusOK, w.Admin(http.MethodPost, "/abort", adminToken).Status)
	held.Release()
	assert.Equal(t, []int{200, 200}, []int{w.result(first).Status, w.result(second).Status})
}

func TestABacklogAtOneRoutesCapHoldsUpNoOtherJob(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{
		"WEIR_CONCURRENCY": "4", "WEIR_ROUTES": "slow", "WEIR_ROUTE_SLOW_MATCH": "/hold/", "WEIR_ROUTE_SLOW_LIMIT": "1",
	})
	for range 80 {
		w.submit("/hold/slow", "")
	}
	app.Next()
	assert.Equal(t, "other", w.result(w.submit("/echo", "other")).Body)
	assert.Equal(t, 79.0, w.Metric("weir_jobs_waiting"))
}

func TestAJobWakesAPoolThatHasNoWorker(t *testing.T) {
	t.Parallel()
	env := jobsEnv(t, "", weirtest.Env{"WEIR_MIN_WORKERS": "0"})
	w := &jobsWeir{Weir: weirtest.Start(t, env, weirtest.NewApp(t).Command()...), t: t}
	assert.Equal(t, "awake", w.result(w.submit("/echo", "awake")).Body)
}

func TestDeletingAJobAbortsItAsIfItsClientHadLeft(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), nil)
	running := w.submit("/hold/running", "")
	held := app.Next()
	waiting := w.submit("/hold/waiting", "")
	w.AwaitMetric(1, "weir_queued")
	watcher := w.Go(running, "Prefer", "wait=25")
	assert.Equal(t, []int{204, 204}, []int{w.forget(waiting).Status, w.forget(running).Status})
	assert.Equal(t, "NO_JOB", (<-watcher).Refusal())
	w.AwaitMetric(0, "weir_queued")
	assert.Equal(t, 1.0, w.Metric("weir_in_flight"), "the worker is still busy")

	held.Release()
	w.submit("/hold/next", "")
	assert.Equal(t, "next", app.Next().Name)
	assert.Equal(t, "NO_JOB", w.Get(running).Refusal())
}

func TestADeletedJobThatStillRunsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_CONCURRENCY": "2"})
	deleted := w.submit("/hold/long", "")
	app.Next()
	w.forget(deleted)
	assert.Equal(t, "next", w.result(w.submit("/echo", "next")).Body)
}

func TestADrainFinishesTheRunningJobsAndLeavesTheRestStored(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), nil)
	running := w.submit("/hold/running", "")
	held := app.Next()
	waiting := w.submit("/hold/waiting", "")
	w.AwaitMetric(1, "weir_queued")
	watcher := dialAndSend(t, w.Weir, "GET / HTTP/1.1\r\nHost: a\r\nWeir-Deadline: 0s\r\n\r\n"+
		"GET "+waiting+" HTTP/1.1\r\nHost: a\r\nPrefer: wait=3600\r\n\r\n")
	w.AwaitMetric(1, "weir_refused_total") // so the connection has been accepted
	w.Signal(syscall.SIGTERM)
	w.AwaitLog("draining")
	w.AwaitMetric(0, "weir_queued")
	held.Release()
	answers, _ := io.ReadAll(watcher)
	assert.Contains(t, string(answers), "202 Accepted")
	assert.Zero(t, w.Wait())

	w.restart(nil)
	assert.Equal(t, "done", w.state(running))
	assert.Equal(t, "waiting", app.Next().Name)
}

func TestAJobThatADrainAbortsRunsAgainWithItsRetriesUnspent(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_DRAIN_TIMEOUT": "1ms", "WEIR_RETRIES": "0"})
	job := w.submit("/hold/long", "")
	app.Next()
	w.Signal(syscall.SIGTERM)
	w.Wait()
	w.restart(nil)
	app.Next().Release()
	assert.Equal(t, http.StatusOK, w.result(job).Status)
}

func TestASubmissionThatIsCutOrStallsLeavesNothing(t *testing.T) {
	t.Parallel()
	w := startJobs(t, weirtest.NewApp(t).Serve(), weirtest.Env{"WEIR_CLIENT_TIMEOUT": "2s"})
	const head = "POST / HTTP/1.1\r\nHost: a\r\nPrefer: respond-async\r\n"
	dialAndSend(t, w.Weir, head+"Content-Length: 50000\r\n\r\n"+strings.Repeat("a", 40_000)).Close()
	dialAndSend(t, w.Weir, head+"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
	dialAndSend(t, w.Weir, head+"Transfer-Encoding: chunked\r\n\r\nzz\r\n")
	w.AwaitMetric(3, "weir_requests_total")
	for _, code := range []string{"499", "408", "400"} {
		assert.Equal(t, 1.0, w.Metric("weir_requests_total", `code="`+code+`"`), code)
	}
	assert.Zero(t, w.Metric("weir_jobs_store_ratio"))
	assert.Len(t, storeFiles(t, w.env["WEIR_JOBS_DIR"]), 1)
}
