// Package service joins pools, a proxy and the admin port into a running weir,
// and takes them down in the order that loses no request.
package service

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/pause"
	"github.com/weir/weir/internal/process"
	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/proxy"
)

// A Service is one weir. It runs once, and a process has only one.
type Service struct {
	cfg config.Config
	log *slog.Logger

	reaper *process.Reaper
	pools  []*worker.Pool
	proxy  *proxy.Server
	admin  *admin.Server
	jobs   *jobs.Queue // nil if there is no store

	listener, adminListener net.Listener
}

// Listen opens both ports, on which nothing is answered until Run.
func Listen(cfg config.Config, version string, log *slog.Logger) (s *Service, err error) {
	if cfg.Proxy.MaxConnections == 0 {
		if cfg.Proxy.MaxConnections, err = maxConnections(); err != nil {
			return nil, err
		}
	}
	s = &Service{cfg: cfg, log: log, reaper: process.NewReaper()}
	if err := s.wire(version); err != nil {
		return nil, err
	}
	if s.listener, err = listen(cfg.Listen, "WEIR_LISTEN"); err != nil {
		return nil, err
	}
	if s.adminListener, err = listen(cfg.AdminListen, "WEIR_ADMIN_LISTEN"); err != nil {
		s.listener.Close()
		return nil, err
	}
	log.Info("weir is listening", "listen", s.Addr().String(), "admin", s.AdminAddr().String(),
		"max_connections", cfg.Proxy.MaxConnections, "version", version)
	return s, nil
}

// Addr returns the address for traffic.
func (s *Service) Addr() config.Address { return bound(s.listener) }

// AdminAddr returns the address of the admin port.
func (s *Service) AdminAddr() config.Address { return bound(s.adminListener) }

// Status returns what /status would, with so many seconds of history.
func (s *Service) Status(history int) status.Status { return s.admin.Status(history) }

// Run serves until a signal starts a drain or a part fails, and returns when
// the workers have stopped and both ports are closed.
func (s *Service) Run(signals <-chan os.Signal) error {
	// Whatever ends patient also skips the waiting in a drain, and is Run's error.
	patient, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	serving, drain := context.WithCancel(patient)
	defer drain()
	working, stopWorkers := context.WithCancel(context.Background())
	watching, closeAdmin := context.WithCancel(context.Background())

	var work, watch sync.WaitGroup
	check := func(err error) {
		if err != nil {
			abort(err)
		}
	}
	for _, pool := range s.pools {
		work.Go(func() { check(blame(pool, pool.Run(working))) })
	}
	work.Go(func() { check(s.proxy.Serve(s.listener)) })
	if s.jobs != nil {
		defer s.jobs.Close()
		work.Go(func() { s.jobs.Run(serving, s.proxy.Replay) })
	}
	watch.Go(func() { check(s.admin.Serve(watching, s.adminListener)) })
	watch.Go(func() { s.reaper.Run(watching) })
	watch.Go(func() { s.trimMemory(watching) })
	limitGarbage(watching, 0)
	watch.Go(func() { s.obey(watching, signals, drain, abort) })

	<-serving.Done()
	s.drain(patient)
	stopWorkers()
	for _, pool := range s.pools {
		context.AfterFunc(patient, pool.Kill)
	}
	work.Wait()
	closeAdmin()
	watch.Wait()
	return context.Cause(patient)
}

// blame names the pool in its error, if the user gave it a name.
func blame(pool *worker.Pool, err error) error {
	if err == nil || pool.Name() == config.DefaultName {
		return err
	}
	return fmt.Errorf("pool %s: %w", pool.Name(), err)
}

// drain returns when no request is left. If ctx ends, it aborts them.
func (s *Service) drain(ctx context.Context) {
	// The log comes last, so that whoever reads it finds all of this done.
	s.admin.Drain()
	s.proxy.Drain()
	if ctx.Err() == nil {
		s.log.Info("draining", "delay", s.cfg.DrainDelay.String(), "timeout", s.cfg.DrainTimeout.String())
	}

	// Load balancers go on sending until they learn that weir is not ready.
	pause.For(ctx, s.cfg.DrainDelay)

	bounded, cancel := context.WithTimeout(ctx, s.cfg.DrainTimeout)
	defer cancel()
	switch err := s.proxy.Shutdown(bounded); {
	case ctx.Err() != nil: // Run returns the cause
	case err != nil:
		s.log.Warn("WEIR_DRAIN_TIMEOUT has passed, and the remaining requests were aborted")
	default:
		s.log.Info("drained")
	}
}
