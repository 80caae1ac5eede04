package metrics

import (
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/proxy"
)

// WatchJobs adds the pool's jobs, and returns what counts their runs. It must be
// called before the first scrape.
func (p *Pool) WatchJobs(queue *jobs.Queue) *Route {
	p.jobs = queue
	return p.Route(proxy.JobsRoute)
}

// Jobs describes the pool's jobs.
func (p *Pool) Jobs() status.Jobs {
	if p.jobs == nil {
		return status.Jobs{}
	}
	return p.jobs.Status(p.workers.Name())
}

func collectJobs(s scrape, j status.Jobs) {
	s.gauge("weir_jobs_waiting", "Stored jobs that wait for a slot or a retry.")(float64(j.Waiting))
	s.gauge("weir_jobs_running", "Stored jobs that are running.")(float64(j.Running))
	s.gauge("weir_jobs_oldest_seconds", "The age of the oldest job that has not ended.")(j.OldestSeconds)
	s.gauge("weir_jobs_store_ratio", "The share of WEIR_JOBS_MAX_SIZE in use, by all pools.")(float64(j.StoreBytes) / float64(max(j.MaxBytes, 1)))
	ended := s.counter("weir_jobs_ended_total", "Jobs that have ended; failed if their last answer was a 5xx.", "outcome")
	ended(float64(j.Succeeded), "succeeded")
	ended(float64(j.Failed), "failed")
}
