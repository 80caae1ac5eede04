package service

import (
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/metrics"
	"github.com/weir/weir/proxy"
)

// openJobs opens the job store, if there is to be one, and joins it to the proxy's options.
func (s *Service) openJobs(into *proxy.Jobs, meters []*metrics.Pool) (err error) {
	if s.cfg.Jobs.Dir == "" {
		return nil
	}
	opts := s.cfg.Jobs
	for _, pool := range s.pools {
		opts.Pools = append(opts.Pools, pool.Name())
	}
	if s.jobs, err = jobs.Open(opts, s.log); err != nil {
		return err
	}
	into.Store, into.Observers = s.jobs, map[string]proxy.Observer{}
	for _, meter := range meters {
		into.Observers[meter.Workers().Name()] = meter.WatchJobs(s.jobs)
	}
	return nil
}
