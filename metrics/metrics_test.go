package metrics_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/metrics"
	"github.com/weir/weir/proxy"
)

func newPool(name string) *metrics.Pool {
	return metrics.NewPool(worker.NewPool(worker.Options{Name: name}, slog.New(slog.DiscardHandler)))
}

func scrape(t *testing.T, pools ...*metrics.Pool) string {
	t.Helper()
	response := httptest.NewRecorder()
	metrics.Handler(pools...).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	require.Equal(t, http.StatusOK, response.Code, response.Body)
	return response.Body.String()
}

func TestRequestsAreCountedByPoolAndRoute(t *testing.T) {
	web, mail := newPool("web"), newPool("mail")
	pages, export := web.Route("default"), web.Route("export")
	mail.Route("default")
	pages.Observe(proxy.Record{Status: 200, Admitted: true, Waited: time.Second, Service: 2 * time.Second})
	pages.Observe(proxy.Record{Status: 503, Refusal: proxy.QueueTimeout, Waited: time.Minute})
	pages.Observe(proxy.Record{Status: proxy.StatusClientLeft, Waited: time.Minute})
	export.Observe(proxy.Record{Status: 999, Admitted: true, Service: 3 * time.Second})

	assert.Subset(t, strings.Split(scrape(t, web, mail), "\n"), []string{
		`weir_requests_total{code="200",pool="web",route="default"} 1`,
		`weir_requests_total{code="999",pool="web",route="export"} 1`,
		`weir_refused_total{pool="web",reason="QUEUE_TIMEOUT"} 1`,
		`weir_queue_wait_seconds_sum{pool="web",route="default"} 1`,
		`weir_service_seconds_bucket{pool="web",route="default",le="1"} 0`,
		`weir_service_seconds_bucket{pool="web",route="default",le="2.5"} 1`,
		// Before anything has happened:
		`weir_requests_total{code="503",pool="mail",route="default"} 0`,
		`weir_refused_total{pool="mail",reason="QUEUE_FULL"} 0`,
		`weir_worker_exits_total{pool="mail",reason="crashed"} 0`,
		`weir_workers{pool="mail",state="ready"} 0`,
	})
	totals := web.Totals()
	assert.EqualValues(t, 1, totals.Refused["QUEUE_TIMEOUT"])
	totals.Refused = nil
	assert.Equal(t, metrics.Totals{Requests: 4, Abandoned: 1, Admitted: 2, WaitSeconds: 1, ServiceSeconds: 5}, totals)
}

func TestObservingAllocatesNothing(t *testing.T) {
	route := newPool("web").Route("default")
	record := proxy.Record{Status: 502, Refusal: proxy.WorkerFailed, Admitted: true, Service: time.Millisecond}
	assert.Zero(t, testing.AllocsPerRun(100, func() { route.Observe(record) }))
}

func BenchmarkObserve(b *testing.B) {
	route := newPool("web").Route("default")
	for b.Loop() {
		route.Observe(proxy.Record{Status: 200, Admitted: true, Service: time.Millisecond})
	}
}
