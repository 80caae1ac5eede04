package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// A jobsWeir takes every request that prefers it as a job.
type jobsWeir struct {
	*weirtest.Weir
	t   *testing.T
	env weirtest.Env
}

// jobsEnv has a new store, and an upstream with one slot, unless more says otherwise.
func jobsEnv(t *testing.T, upstream string, more weirtest.Env) weirtest.Env {
	env := weirtest.Env{"WEIR_UPSTREAM": upstream, "WEIR_CONCURRENCY": "1", "WEIR_JOBS_DIR": t.TempDir(), "WEIR_JOBS_MATCH": "/"}
	maps.Copy(env, more)
	return env
}

func startJobs(t *testing.T, upstream string, more weirtest.Env) *jobsWeir {
	t.Helper()
	env := jobsEnv(t, upstream, more)
	return &jobsWeir{Weir: weirtest.Start(t, env), t: t, env: env}
}

// serveHandler returns the address of an app in the test's process.
func serveHandler(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// restart kills weir if it still runs, and starts another on its store, with some settings changed.
func (w *jobsWeir) restart(changes weirtest.Env) {
	w.t.Helper()
	if w.Running() {
		w.Signal(syscall.SIGKILL)
	}
	w.Wait()
	maps.Copy(w.env, changes)
	w.Weir = weirtest.Start(w.t, w.env)
}

// call sends a request with the given names and values as headers.
func (w *jobsWeir) call(method, path string, body io.Reader, headers ...string) weirtest.Answer {
	w.t.Helper()
	request, err := http.NewRequest(method, w.URL+path, body)
	require.NoError(w.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	transport := &http.Transport{ExpectContinueTimeout: weirtest.Patience}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport, Timeout: weirtest.Patience}).Do(request)
	require.NoError(w.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(w.t, err)
	maps.Copy(response.Header, response.Trailer)
	return weirtest.Answer{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

func (w *jobsWeir) offer(path, body string, headers ...string) weirtest.Answer {
	w.t.Helper()
	return w.call(http.MethodPost, path, strings.NewReader(body), append(headers, "Prefer", "respond-async")...)
}

// submit returns the location of a job that must be accepted.
func (w *jobsWeir) submit(path, body string, headers ...string) string {
	w.t.Helper()
	answer := w.offer(path, body, headers...)
	require.Equal(w.t, http.StatusAccepted, answer.Status, answer.Body)
	return answer.Header.Get("Location")
}

// result waits for a job to end.
func (w *jobsWeir) result(location string) weirtest.Answer {
	w.t.Helper()
	answer := w.call(http.MethodGet, location, nil, "Prefer", "wait=25")
	require.Equal(w.t, "done", answer.Header.Get("Weir-Job"), answer.Body)
	return answer
}

func (w *jobsWeir) state(location string) string { return w.Get(location).Header.Get("Weir-Job") }

func (w *jobsWeir) forget(location string) weirtest.Answer {
	return w.call(http.MethodDelete, location, nil)
}

// awaitAge waits until the oldest job is that old.
func (w *jobsWeir) awaitAge(age time.Duration) {
	weirtest.Await(w.t, "a job to age", func() bool { return w.Metric("weir_jobs_oldest_seconds") > age.Seconds() })
}
