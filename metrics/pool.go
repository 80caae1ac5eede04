// Package metrics shows weir's pools to Prometheus.
//
// Requests are counted as they end, by a [Route]. All else is read from a pool's
// snapshot when it is scraped, so no gauge can drift from what it describes. No
// label takes its value from a request.
package metrics

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/proxy"
	"github.com/weir/weir/scaler"
)

// Handler serves the metrics of the pools, the process and the Go runtime.
func Handler(pools ...*Pool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, pool := range pools {
		prometheus.WrapRegistererWith(prometheus.Labels{"pool": pool.workers.Name()}, registry).MustRegister(pool)
	}
	// A compressor's memory would be many times the size of the answer.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// A Pool is the [prometheus.Collector] for one pool of workers.
type Pool struct {
	workers *worker.Pool
	routes  []*Route
	jobs    *jobs.Queue // nil if there is no store
	refused map[proxy.Refusal]*atomic.Uint64
}

// NewPool returns a collector that has no routes yet.
func NewPool(workers *worker.Pool) *Pool {
	p := &Pool{workers: workers, refused: map[proxy.Refusal]*atomic.Uint64{}}
	for _, reason := range proxy.Refusals() {
		p.refused[reason] = new(atomic.Uint64)
	}
	return p
}

// Workers returns the pool that is measured.
func (p *Pool) Workers() *worker.Pool { return p.workers }

// Describe describes nothing, which tells the registry to take what Collect gives.
func (p *Pool) Describe(chan<- *prometheus.Desc) {}

// Collect gives every series whose labels are known ahead, at zero too.
func (p *Pool) Collect(out chan<- prometheus.Metric) {
	s, snapshot := scrape(out), p.workers.Snapshot()
	for _, route := range p.routes {
		route.collect(s)
	}
	refused := s.counter("weir_refused_total", "Requests that weir answered in a worker's stead.", "reason")
	for reason, n := range p.refused {
		refused(float64(n.Load()), string(reason))
	}

	slots := snapshot.Limiter
	s.gauge("weir_in_flight", "Requests that have a slot.")(float64(slots.Leases))
	s.gauge("weir_queued", "Requests that wait for a slot.")(float64(slots.Queued))
	s.gauge("weir_limit", "The most requests that may be in flight now.")(float64(slots.Limit))
	s.gauge("weir_oldest_request_seconds", "How long the oldest request in flight has had its slot.")(slots.Oldest.Seconds())

	collectWorkers(s, snapshot)
	collectScaler(s, snapshot.Scaler)
	collectJobs(s, p.Jobs())
}

func collectWorkers(s scrape, snapshot worker.Snapshot) {
	inState, memory := map[worker.State]float64{}, 0.0
	for _, w := range snapshot.Workers {
		inState[w.State]++
		memory += float64(w.Memory)
	}
	workers := s.gauge("weir_workers", "Workers in each state.", "state")
	for _, state := range worker.States() {
		workers(inState[state], string(state))
	}
	s.gauge("weir_workers_target", "The number of workers that weir means to have.")(float64(snapshot.Target))
	s.gauge("weir_workers_ceiling", "The most workers that are allowed and fit in memory.")(float64(snapshot.Ceiling))
	s.gauge("weir_worker_memory_bytes", "Memory (PSS) of all spawned workers together.")(memory)
	exits := s.counter("weir_worker_exits_total", "Workers that have left the pool.", "reason")
	for _, reason := range worker.Reasons() {
		exits(float64(snapshot.Exits[reason]), string(reason))
	}
}

func collectScaler(s scrape, snapshot scaler.Snapshot) {
	s.gauge("weir_load", "Offered work, refusals included, over the most that this replica can do.")(snapshot.Load)
	decisions := s.counter("weir_scaler_decisions_total", "Changes of the limit or of the number of workers.", "reason")
	for _, reason := range scaler.Reasons() {
		decisions(float64(snapshot.Decisions[reason]), string(reason))
	}
	throughput := s.gauge("weir_scaler_throughput", "Successes a second, as last measured at each size.", "size")
	for _, measured := range snapshot.Throughput {
		throughput(measured.Rate, strconv.Itoa(measured.Size))
	}
}

// A scrape takes the series of one collection.
type scrape chan<- prometheus.Metric

// An emitter gives one series of a metric to a scrape.
type emitter func(value float64, labelValues ...string)

func (s scrape) gauge(name, help string, labels ...string) emitter {
	return s.metric(prometheus.GaugeValue, prometheus.NewDesc(name, help, labels, nil))
}

func (s scrape) counter(name, help string, labels ...string) emitter {
	return s.metric(prometheus.CounterValue, prometheus.NewDesc(name, help, labels, nil))
}

func (s scrape) metric(kind prometheus.ValueType, desc *prometheus.Desc) emitter {
	return func(value float64, labelValues ...string) {
		s <- prometheus.MustNewConstMetric(desc, kind, value, labelValues...)
	}
}
