package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// storeFiles returns the content of every file in a store, by its path.
func storeFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if content, err := os.ReadFile(path); err == nil {
			files[path] = string(content)
		}
		return err
	}))
	return files
}

// The fixture was written by the first weir to have jobs. It must never be made anew.
func TestAStoreOfFormat1IsRead(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/jobs-format-1")))
	w := startJobs(t, serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.URL, " ", r.Header.Get("X-Forwarded-For"), " ", len(body))
	}), weirtest.Env{"WEIR_JOBS_DIR": dir, "WEIR_JOBS_TTL": "2000000h"})
	for id, want := range map[string]string{
		"18f6faaed6e393c26ea351eb11580ed1e479dd86d25b0a1d": "small",
		"18f6faaed9728cadca03139adb2ed41a315ed3623f174b2f": strings.Repeat("large ", 3000),
		"18f6faaefafd1162a55b190e04133d85fd57a25dc62b6aec": "/slow 127.0.0.1 1",
		"18f6faaefda65b4713bbf1509c51007c6a969a98d2e091f4": "/waiting 127.0.0.1 5",
		"18f6faaf004284362581542cd6a4adb24a296f2c96be5516": "/waiting-large 127.0.0.1 18000",
	} {
		assert.Equal(t, want, w.result("/.weir/jobs/"+id).Body)
	}
}

func TestTheStoreIsPrivateAndARequestIsErasedWhenItsJobEnds(t *testing.T) {
	t.Parallel()
	app, dir := weirtest.NewApp(t), filepath.Join(t.TempDir(), "new", "store")
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_JOBS_DIR": dir})
	const secret = "Bearer 5ecret"
	hasSecret := func() bool { return strings.Contains(fmt.Sprint(storeFiles(t, dir)), secret) }
	w.submit("/hold/small", "", "Authorization", secret)
	small := app.Next()
	large := w.submit("/", strings.Repeat(secret, 10_000))
	require.True(t, hasSecret())
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
	small.Release()
	w.result(large)
	weirtest.Await(t, "the request to be erased", func() bool { return !hasSecret() })

	w.restart(nil)
	assert.Equal(t, http.StatusOK, w.result(large).Status, "nothing else was")
}

func TestAnAnswerExpiresButAWaitingJobDoesNot(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_JOBS_TTL": "1ms", "WEIR_CONCURRENCY": "2"})
	held := w.submit("/hold/on", "")
	ended := w.submit("/echo", strings.Repeat("a", 100_000))
	weirtest.Await(t, "the answer to expire", func() bool { return w.Get(ended).Refusal() == "NO_JOB" })
	weirtest.Await(t, "its file to go", func() bool { return len(storeFiles(t, w.env["WEIR_JOBS_DIR"])) == 1 })
	assert.Equal(t, "running", w.state(held))
}

// fill submits jobs until one is refused, and returns the others.
func (w *jobsWeir) fill(path, body string) (accepted []string) {
	w.t.Helper()
	for range 1000 {
		answer := w.offer(path, body)
		if answer.Status != http.StatusAccepted {
			require.Equal(w.t, "503 JOBS_FULL", fmt.Sprint(answer.Status, " ", answer.Refusal()))
			require.NotEmpty(w.t, accepted)
			return accepted
		}
		accepted = append(accepted, answer.Header.Get("Location"))
	}
	require.FailNow(w.t, "the store never filled")
	return nil
}

func TestAFullStoreRefusesNewJobsAndFinishesTheOthers(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), weirtest.Env{"WEIR_JOBS_MAX_SIZE": "100Ki"})
	w.Go("/hold/blocker")
	blocker := app.Next()
	body := strings.Repeat("a", 10_000)
	accepted := w.fill("/echo", body)
	assert.Len(t, accepted, 9)
	assert.Contains(t, w.AwaitLog("no room"), "WEIR_JOBS_MAX_SIZE")
	blocker.Release()
	assert.Equal(t, http.StatusOK, w.Get("/").Status, "live requests go on")
	for _, job := range accepted {
		assert.Equal(t, body, w.result(job).Body)
		w.forget(job)
	}
	assert.Zero(t, w.Metric("weir_jobs_store_ratio"))
	w.submit("/echo", body)
}

func TestAnswersPastTheStoresSizeHoldBackJobsAndLoseNone(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	barrier := "http://" + app.Serve()
	w := startJobs(t, serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/hold/") {
			weirtest.Fetch(http.MethodGet, barrier+r.URL.Path, nil)
		}
		size, _ := strconv.Atoi(r.URL.Path[1:])
		fmt.Fprint(w, strings.Repeat("a", size))
	}), weirtest.Env{"WEIR_JOBS_MAX_SIZE": "100Ki"})
	assert.Equal(t, "JOBS_FULL", w.result(w.submit("/200000", "")).Refusal(), "an answer that could never fit")

	w.Go("/hold/blocker")
	blocker := app.Next()
	var jobs []string
	for range 130 {
		jobs = append(jobs, w.submit("/1200", ""))
	}
	blocker.Release()
	weirtest.Await(t, "the jobs to stop", func() bool {
		pool := w.Pool()
		return pool.Jobs.StoreBytes > pool.Jobs.MaxBytes && pool.Jobs.Running+pool.Queued == 0
	})
	assert.Positive(t, w.Metric("weir_jobs_waiting"))
	assert.Equal(t, "JOBS_FULL", w.offer("/1", "").Refusal())
	for _, job := range jobs {
		assert.Len(t, w.result(job).Body, 1200)
		w.forget(job)
	}
}

func TestAFullDiskRefusesNewJobsAndLosesNone(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	app := weirtest.NewApp(t)
	env := jobsEnv(t, app.Serve(), nil)
	disk := weirtest.Unshare(t, "--mount", "sh", "-c",
		`mount -t tmpfs -o size=1m disk "$0" && head -c 700k /dev/zero >"$0/filler" && exec "$@"`, env["WEIR_JOBS_DIR"])
	w := &jobsWeir{Weir: weirtest.StartUnder(t, disk, env), t: t}
	w.Go("/hold/blocker")
	blocker := app.Next()
	bodies := map[string]string{}
	for _, body := range []string{strings.Repeat("file", 40_000), strings.Repeat("inline", 500)} {
		for _, job := range w.fill("/echo", body) {
			bodies[job] = body
		}
	}
	assert.Contains(t, w.AwaitLog("no room"), "no space left on device")
	blocker.Release()
	w.AwaitLog("cannot store a job's answer")
	assert.Equal(t, http.StatusOK, w.Get("/").Status, "live requests go on")

	require.NoError(t, os.Remove(fmt.Sprintf("/proc/%d/root%s/filler", w.PID, env["WEIR_JOBS_DIR"])))
	for job, body := range bodies {
		assert.Len(t, w.result(job).Body, len(body))
	}
	w.submit("/", "")
}

func TestASecondWeirOnTheSameFolderStopsAndTheFirstGoesOn(t *testing.T) {
	t.Parallel()
	w := startJobs(t, weirtest.NewApp(t).Serve(), nil)
	body := strings.Repeat("a", 100_000)
	job := w.submit("/echo", body)
	output, code := weirtest.Run(t, w.env)
	assert.Equal(t, 1, code)
	assert.Regexp(t, "another weir is using .* its own WEIR_JOBS_DIR", output)
	assert.Len(t, w.result(job).Body, len(body))
}

func TestADamagedFileHarmsOnlyItsOwnJob(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := startJobs(t, app.Serve(), nil)
	body := strings.Repeat("a", 100_000)
	ended := w.submit("/echo", body)
	w.result(ended)
	w.Go("/hold/blocker")
	blocker := app.Next()
	waiting := w.submit("/echo", body)
	w.Signal(syscall.SIGKILL)
	w.Wait()
	blocker.Release()
	files := storeFiles(t, filepath.Join(w.env["WEIR_JOBS_DIR"], "messages"))
	for path, content := range files {
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(content, "aaa", "aba", 1)), 0o600))
	}

	w.restart(nil)
	assert.Contains(t, w.AwaitLog("cannot read a job"), "fails its checksum")
	assert.Equal(t, "JOBS_FAILED", w.Get(ended).Refusal())
	assert.Equal(t, "fine", w.result(w.submit("/echo", "fine")).Body)
	for path, content := range files {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	assert.Equal(t, []string{body, body}, []string{w.result(ended).Body, w.result(waiting).Body})
}
