package weirtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/status"
)

// A Weir is a process that serves.
type Weir struct {
	*Process
	// Addr and AdminAddr are as host:port, and URL and AdminURL as http://host:port.
	Addr, AdminAddr string
	URL, AdminURL   string
}

// Start runs weir, spawning command if there is one, and returns once it is ready.
func Start(t testing.TB, env Env, command ...string) *Weir {
	t.Helper()
	return StartUnder(t, nil, env, command...)
}

// StartUnder is Start through another program, such as unshare, which is then
// the one that has the PID and gets the signals.
func StartUnder(t testing.TB, wrapper []string, env Env, command ...string) *Weir {
	t.Helper()
	w := listen(t, wrapper, env, command)
	w.AwaitReady(true)
	return w
}

// Listen is like Start, but returns as soon as weir has its ports.
func Listen(t testing.TB, env Env, command ...string) *Weir {
	t.Helper()
	return listen(t, nil, env, command)
}

func listen(t testing.TB, wrapper []string, env Env, command []string) *Weir {
	t.Helper()
	if len(command) > 0 {
		command = append([]string{"--"}, command...)
	}
	p := launch(t, wrapper, env, command)
	line := p.AwaitLog("weir is listening")
	// The log is JSON or text, as the test chose.
	found := regexp.MustCompile(`listen"?[:=]"?([^" ]+).*admin"?[:=]"?([^"\s]+)`).FindStringSubmatch(line)
	require.NotNil(t, found, "no addresses in %s", line)
	return &Weir{Process: p, Addr: found[1], AdminAddr: found[2], URL: "http://" + found[1], AdminURL: "http://" + found[2]}
}

// Get asks for a path on the traffic port, with headers given as name, value, name, value.
func (w *Weir) Get(path string, headers ...string) Answer {
	w.t.Helper()
	return w.must(<-w.Go(path, headers...))
}

// Go is Get in the background. The channel has room for the answer.
func (w *Weir) Go(path string, headers ...string) <-chan Answer {
	header := http.Header{}
	for pair := range slices.Chunk(headers, 2) {
		header.Add(pair[0], pair[1])
	}
	answer := make(chan Answer, 1)
	go func() { answer <- Fetch(http.MethodGet, w.URL+path, header) }()
	return answer
}

// Admin calls the admin port, with a token unless that is empty.
func (w *Weir) Admin(method, path, token string) Answer {
	w.t.Helper()
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return w.must(Fetch(method, w.AdminURL+path, header))
}

func (w *Weir) must(answer Answer) Answer {
	w.t.Helper()
	require.NoError(w.t, answer.Err)
	return answer
}

// Ready reports what /readyz says.
func (w *Weir) Ready() bool {
	w.t.Helper()
	return w.Admin(http.MethodGet, "/readyz", "").Status == http.StatusOK
}

// AwaitReady waits until Ready is as wanted.
func (w *Weir) AwaitReady(want bool) {
	w.t.Helper()
	Await(w.t, fmt.Sprint("readiness to be ", want), func() bool { return w.Ready() == want })
}

// Status reads /status.
func (w *Weir) Status() (s status.Status) {
	w.t.Helper()
	require.NoError(w.t, json.Unmarshal([]byte(w.Admin(http.MethodGet, "/status", "").Body), &s))
	return s
}

// Pool returns the first pool of Status.
func (w *Weir) Pool() status.Pool {
	w.t.Helper()
	return w.Status().Pools[0]
}

// Metric sums the series of a metric that have all the given labels, each
// written as in `reason="QUEUE_FULL"`. It fails the test if the name is unknown.
func (w *Weir) Metric(name string, labels ...string) (sum float64) {
	w.t.Helper()
	text := w.Admin(http.MethodGet, "/metrics", "").Body
	all := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(name)+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(text, -1)
	require.NotEmpty(w.t, all, "no metric is called %s", name)
	for _, series := range all {
		if !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(series[1], label) }) {
			value, err := strconv.ParseFloat(series[2], 64)
			require.NoError(w.t, err)
			sum += value
		}
	}
	return sum
}

// AwaitMetric waits until Metric returns want.
func (w *Weir) AwaitMetric(want float64, name string, labels ...string) {
	w.t.Helper()
	Await(w.t, fmt.Sprint(name, labels, " to be ", want), func() bool { return w.Metric(name, labels...) == want })
}
