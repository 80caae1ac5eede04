package service

import (
	"crypto/tls"
	"slices"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/metrics"
	"github.com/weir/weir/proxy"
)

// wire makes the pools, the proxy and the admin server, and starts none of them.
func (s *Service) wire(version string) error {
	var meters []*metrics.Pool
	ledger := new(worker.Ledger)
	for _, opts := range s.cfg.Pools {
		if err := worker.FindProgram(opts.Command); err != nil { // before any port opens
			return err
		}
		opts.Reaper, opts.Ledger = s.reaper, ledger
		pool := worker.NewPool(opts, s.log)
		s.pools, meters = append(s.pools, pool), append(meters, metrics.NewPool(pool))
	}
	var routes []proxy.Route
	for _, route := range s.cfg.Routes {
		i := slices.IndexFunc(s.pools, func(p *worker.Pool) bool { return p.Name() == route.PoolName })
		route.Pool, route.Observer = s.pools[i], meters[i].Route(route.Name)
		routes = append(routes, route.Route)
	}

	opts := s.cfg.Proxy
	if s.cfg.TLSCert != "" {
		files, err := newCertificate(s.cfg.TLSCert, s.cfg.TLSKey, s.log)
		if err != nil {
			return err
		}
		opts.TLS = &tls.Config{GetCertificate: files.get}
	}
	// Requests too broken to be matched count with the route that takes all, if there is one.
	if i := slices.IndexFunc(routes, func(r proxy.Route) bool { return len(r.Match) == 0 }); i >= 0 {
		opts.Unrouted = routes[i].Observer
	} else {
		opts.Unrouted = meters[0].Route(config.NoName)
	}
	if err := s.openJobs(&opts.Jobs, meters); err != nil {
		return err
	}
	s.proxy = proxy.New(routes, opts, s.log)
	s.admin = admin.New(meters, admin.Options{Version: version, Token: s.cfg.AdminToken, DrainDelay: s.cfg.DrainDelay}, s.log)
	return nil
}
