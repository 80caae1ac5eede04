package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
	"github.com/weir/weir/internal/worker"
)

func TestMetricsPassPromtool(t *testing.T) {
	t.Parallel()
	promtool := exec.Command(weirtest.Require(t, "promtool"), "check", "metrics")
	promtool.Stdin = strings.NewReader(startBusy(t, weirtest.Env{}).Admin(http.MethodGet, "/metrics", "").Body)
	output, err := promtool.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestGaugesFollowTheWorkAndAClientThatLeavesIsA499(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{})
	ctx, leave := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL, nil)
	require.NoError(t, err)
	go http.DefaultClient.Do(request) //nolint:errcheck // it is cancelled before any answer
	w.AwaitMetric(2, "weir_queued")
	leave()
	w.AwaitMetric(1, "weir_requests_total", `code="499"`)

	for _, name := range []string{"weir_in_flight", "weir_queued", "weir_limit", "weir_workers", "weir_workers_target", "weir_workers_ceiling"} {
		assert.Equal(t, 1.0, w.Metric(name), name)
	}
	assert.Positive(t, w.Metric("weir_oldest_request_seconds"))
	w.finish(t)
	w.AwaitMetric(0, "weir_in_flight")
	assert.Zero(t, w.Metric("weir_oldest_request_seconds"))
	assert.Zero(t, w.Metric("weir_refused_total"))
	assert.Equal(t, 2.0, w.Metric("weir_service_seconds_count"))
}

// BenchmarkScrape times GET /metrics as Prometheus sees it, with 200 spawned workers.
func BenchmarkScrape(b *testing.B) {
	w := weirtest.Start(b, weirtest.Env{"WEIR_WORKERS": "200"}, weirtest.NewApp(b).Command()...)
	w.AwaitMetric(200, "weir_workers", `state="ready"`)
	for b.Loop() {
		response, err := http.Get(w.AdminURL + "/metrics")
		require.NoError(b, err)
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(b, err)
		response.Body.Close()
	}
}

// BenchmarkIdleMemory reports the peak resident memory of a weir that has served
// one request, and since then only a scrape every 15 s. Give it -benchtime 12x.
func BenchmarkIdleMemory(b *testing.B) {
	w := weirtest.Start(b, nil, weirtest.NewApp(b).Command()...)
	w.Get("/")
	var peak float64
	for b.Loop() {
		time.Sleep(15 * time.Second)
		peak = max(peak, w.Metric("process_resident_memory_bytes"))
	}
	b.ReportMetric(peak/(1<<20), "MiB")
}

func TestTheManualListsEveryMetricAndLabel(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/metrics.md")
	require.NoError(t, err)
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(weir_\\w+)` \\| (\\w+) \\|([^|]*)\\|").FindAllStringSubmatch(string(manual), -1) {
		labels := regexp.MustCompile(`\w+`).FindAllString("pool"+row[3], -1)
		documented = append(documented, fmt.Sprint(row[1], " ", row[2], slices.Sorted(slices.Values(labels))))
	}

	w := weirtest.Start(t, weirtest.Env{"WEIR_CONCURRENCY": "1", "WEIR_MAX_WORKERS": "2"}, weirtest.NewApp(t).Command()...)
	defer keepBusy(t, w, 10, "/sleep/20ms")()
	var scrape string
	weirtest.Await(t, "the scaler to measure throughput", func() bool {
		scrape = w.Admin(http.MethodGet, "/metrics", "").Body
		return strings.Contains(scrape, "weir_scaler_throughput")
	})
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	require.NoError(t, err)
	var served []string
	for name, family := range families {
		if !strings.HasPrefix(name, "weir_") {
			continue
		}
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		served = append(served, fmt.Sprint(name, " ", strings.ToLower(family.GetType().String()), labels))
	}
	assert.ElementsMatch(t, served, documented)
	for _, value := range slices.Concat(quoted(worker.States()), quoted(worker.Reasons())) {
		assert.Contains(t, string(manual), value)
	}
}

func quoted[T ~string](values []T) (all []string) {
	for _, value := range values {
		all = append(all, "`"+string(value)+"`")
	}
	return all
}
