package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

const sleepyWSGIApp = `
import os, time

def app(environ, start_response):
    time.sleep(0.05)
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [str(os.getpid()).encode()]
`

func TestOverloadedGunicornGrowsAndTheMetricsAgreeWithItsClients(t *testing.T) {
	t.Parallel()
	gunicorn, dir := weirtest.Require(t, "gunicorn"), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "app.py"), []byte(sleepyWSGIApp), 0o600))
	w := weirtest.Start(t, weirtest.Env{"WEIR_MAX_WORKERS": "4", "WEIR_MAX_QUEUE": "10"},
		gunicorn, "--chdir", dir, "-b", "127.0.0.1:{port}", "app:app")
	require.Equal(t, 1.0, w.Metric("weir_workers", `state="ready"`))

	var (
		clients  sync.WaitGroup
		mu       sync.Mutex
		served   = map[string]float64{} // by the worker's process id
		refusals = map[string]float64{}
	)
	request := func() {
		answer := weirtest.Fetch(http.MethodGet, w.URL, nil)
		mu.Lock()
		defer mu.Unlock()
		if answer.Status == http.StatusOK {
			served[answer.Body]++
		} else if assert.Equal(t, http.StatusServiceUnavailable, answer.Status, "%+v", answer) {
			assert.NotEmpty(t, answer.Header.Get("Retry-After"))
			refusals[answer.Refusal()]++
		}
	}
	// 200 requests a second, where four workers can do 80. The clock sets the pace,
	// so that a busy machine does not make the load lighter.
	t.Cleanup(clients.Wait)
	due := time.Now()
	weirtest.Await(t, "four workers to have served, and a refusal", func() bool {
		for ; time.Until(due) <= 0; due = due.Add(5 * time.Millisecond) {
			clients.Go(request)
		}
		mu.Lock()
		defer mu.Unlock()
		return len(served) >= 4 && len(refusals) > 0
	})
	assert.True(t, w.Ready())
	clients.Wait()

	var answers float64
	for _, n := range served {
		answers += n
	}
	w.AwaitMetric(0, "weir_in_flight")
	assert.Equal(t, map[string]float64{"QUEUE_FULL": w.Metric("weir_refused_total")}, refusals)
	assert.Equal(t, refusals["QUEUE_FULL"], w.Metric("weir_refused_total", `reason="QUEUE_FULL"`))
	assert.Equal(t, refusals["QUEUE_FULL"], w.Metric("weir_requests_total", `code="503"`))
	assert.Equal(t, answers, w.Metric("weir_requests_total", `code="200"`))
	assert.Equal(t, answers+refusals["QUEUE_FULL"], w.Metric("weir_requests_total"))
	assert.Equal(t, answers, w.Metric("weir_service_seconds_count"))
	assert.GreaterOrEqual(t, w.Metric("weir_service_seconds_sum")/answers, (50 * time.Millisecond).Seconds())
	assert.Positive(t, w.Metric("weir_queue_wait_seconds_sum"))
	assert.Positive(t, w.Metric("weir_scaler_decisions_total"))
	assert.Zero(t, w.Metric("weir_queued"))
}
