package metrics

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/weir/weir/proxy"
)

// A Route counts the requests of one route. It is a [proxy.Observer].
type Route struct {
	pool          *Pool
	name          string
	codes         [1000]atomic.Uint64 // by status, which has three digits
	wait, service prometheus.Histogram
}

// Route adds a route to the pool. It must be called before the first scrape.
func (p *Pool) Route(name string) *Route {
	histogram := func(metric, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:        metric,
			Help:        help,
			ConstLabels: prometheus.Labels{"route": name},
			Buckets:     []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300},
		})
	}
	r := &Route{
		pool:    p,
		name:    name,
		wait:    histogram("weir_queue_wait_seconds", "Time that requests waited before they got a slot."),
		service: histogram("weir_service_seconds", "Time that workers spent on requests, without waits for a slow client."),
	}
	p.routes = append(p.routes, r)
	return r
}

// Observe counts a request that has ended. It takes no lock and allocates nothing.
func (r *Route) Observe(record proxy.Record) {
	r.codes[record.Status].Add(1)
	if record.Refusal != "" {
		r.pool.refused[record.Refusal].Add(1)
	}
	if record.Admitted {
		r.wait.Observe(record.Waited.Seconds())
		r.service.Observe(record.Service.Seconds())
	}
}

func (r *Route) collect(s scrape) {
	requests := s.counter("weir_requests_total", "Requests that have ended, by status; 499 if the client left unanswered.", "route", "code")
	for code := range r.codes {
		if n := r.codes[code].Load(); n > 0 || startsAtZero(code) {
			requests(float64(n), r.name, strconv.Itoa(code))
		}
	}
	r.wait.Collect(s)
	r.service.Collect(s)
}

// startsAtZero picks the statuses that queries ask about: rate() cannot see the
// first increase of a series that did not exist.
func startsAtZero(code int) bool {
	switch code {
	case http.StatusOK, http.StatusTooManyRequests, proxy.StatusClientLeft, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// Totals are a pool's counts since its start, over all routes.
type Totals struct {
	// Requests have ended, in whatever way. Refused and Abandoned are among them.
	Requests, Abandoned uint64
	Refused             map[string]uint64
	// Admitted requests had a slot. The seconds are sums over them.
	Admitted                    uint64
	WaitSeconds, ServiceSeconds float64
}

// Totals reads the counts, each at its own moment. A request that ends meanwhile
// may be in Requests and not yet in the others.
func (p *Pool) Totals() Totals {
	t := Totals{Refused: map[string]uint64{}}
	for reason, n := range p.refused {
		t.Refused[string(reason)] = n.Load()
	}
	for _, r := range p.routes {
		var wait, service dto.Metric
		_, _ = r.wait.Write(&wait), r.service.Write(&service) // a histogram never fails to write
		t.Admitted += service.GetHistogram().GetSampleCount()
		t.WaitSeconds += wait.GetHistogram().GetSampleSum()
		t.ServiceSeconds += service.GetHistogram().GetSampleSum()
		t.Abandoned += r.codes[proxy.StatusClientLeft].Load()
		for code := range r.codes {
			t.Requests += r.codes[code].Load()
		}
	}
	return t
}
