// Package admin serves the admin port: probes, metrics, the status and its live
// page for anyone, and the calls that change things for whoever has the token.
//
// It never waits for a slot, so it answers while the queue is full.
package admin

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/weir/weir/metrics"
)

const (
	headTimeout = 10 * time.Second
	idleTimeout = 2 * time.Minute // above the usual scrape intervals
	maxHead     = 16 << 10
	// lastWords is how long answers under way, those of /drained above all, may delay the exit.
	lastWords = time.Second
)

// Options configures a [Server].
type Options struct {
	Version string
	// Token guards the calls that change things. If it is empty they are off.
	Token string
	// DrainDelay is how long /drained waits for a drain to begin.
	DrainDelay time.Duration
}

// A Server is the admin port of one weir.
type Server struct {
	opts    Options
	log     *slog.Logger
	pools   []*pool
	metrics http.Handler
	started time.Time

	draining, drained chan struct{} // closed in this order
}

// New returns a server that reports on the given pools.
func New(pools []*metrics.Pool, opts Options, log *slog.Logger) *Server {
	s := &Server{
		opts:     opts,
		log:      log,
		metrics:  metrics.Handler(pools...),
		started:  time.Now(),
		draining: make(chan struct{}),
		drained:  make(chan struct{}),
	}
	for _, meter := range pools {
		s.pools = append(s.pools, &pool{Pool: meter.Workers(), meter: meter, history: history{at: s.started}})
	}
	return s
}

// Drain fails readiness from now on. It is called once.
func (s *Server) Drain() { close(s.draining) }

// Serve answers until ctx ends, which it takes for the end of the drain.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: headTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHead,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	for {
		select {
		case <-seconds.C:
			for _, p := range s.pools {
				p.history.record(time.Now(), p.meter.Totals(), p.Snapshot())
			}
		case err := <-failed:
			return err
		case <-ctx.Done():
			close(s.drained)
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
			defer cancel()
			_ = server.Shutdown(grace) // Close cuts whoever is left
			return nil
		}
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metrics)
	mux.HandleFunc("GET /status", s.serveStatus)
	mux.HandleFunc("GET /livez", s.livez)
	mux.HandleFunc("GET /readyz", s.readyz)
	mux.HandleFunc("GET /drained", s.awaitDrain)
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /page/{file}", servePage)

	mux.Handle("POST /abort", s.guard(s.abort))
	mux.Handle("POST /reload", s.guard(s.reload))
	// Not pprof.Cmdline: a command line may hold secrets.
	mux.Handle("GET /debug/pprof/", s.guard(pprof.Index))
	mux.Handle("GET /debug/pprof/profile", s.guard(pprof.Profile))
	mux.Handle("GET /debug/pprof/trace", s.guard(pprof.Trace))
	return mux
}
