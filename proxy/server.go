package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
)

const (
	// acceptPause is the rest after a failed accept, as when descriptors run out.
	acceptPause = 50 * time.Millisecond
	// lastAccept is the time to take up the connections that the kernel has
	// already accepted, which closing the listener would reset.
	lastAccept = 20 * time.Millisecond
	// abortGrace is the time that aborted requests have to tell their clients.
	abortGrace = time.Second
)

// A Server serves clients from a pool of workers.
type Server struct {
	opts     Options
	slots    *limiter.Pool[*worker.Worker]
	observer Observer
	log      *slog.Logger

	bypass   map[string]bool
	bypassed *semaphore.Weighted
	budget   budget
	relays   sync.Pool

	// The stages of stopping, in order.
	draining, closed, aborted, expired atomic.Bool

	untrusted      sync.Once
	failures, jams rate.Sometimes

	running   sync.WaitGroup // calls of Serve, and connections
	mu        sync.Mutex
	listeners []listener
	conns     map[*conn]struct{}
}

// listener is what TCP and Unix listeners have in common.
type listener interface {
	net.Listener
	SetDeadline(time.Time) error
}

// New returns a server for pool, which the caller runs.
func New(pool *worker.Pool, observer Observer, opts Options, log *slog.Logger) *Server {
	s := &Server{
		opts:     opts,
		slots:    pool.Limiter(),
		observer: observer,
		log:      log,
		bypass:   map[string]bool{},
		bypassed: semaphore.NewWeighted(maxBypassed),
		failures: rate.Sometimes{First: 10, Interval: time.Second},
		jams:     rate.Sometimes{Interval: 10 * time.Second},
		conns:    map[*conn]struct{}{},
	}
	for _, path := range opts.Bypass {
		s.bypass[path] = true
	}
	return s
}

// Serve accepts clients from a TCP or Unix listener, which it closes. After
// Shutdown it returns nil.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	timed, ok := l.(listener)
	if !ok {
		return errors.New("proxy: not a TCP or Unix listener")
	}
	if !s.listen(timed) {
		return nil
	}
	defer s.running.Done()
	for {
		accepted, err := l.Accept()
		if err == nil {
			err = s.adopt(accepted)
		}
		switch {
		case err == nil:
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.jams.Do(func() { s.log.Error("cannot accept a connection", "error", err) })
			time.Sleep(acceptPause)
		}
	}
}

// listen reports false if it is too late to serve.
func (s *Server) listen(l listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Load() {
		return false
	}
	s.listeners = append(s.listeners, l)
	s.running.Add(1)
	return true
}

func (s *Server) adopt(accepted net.Conn) error {
	socket, err := sock.New(accepted)
	if err != nil {
		return err
	}
	c := &conn{server: s, sock: socket, peer: s.opts.peer(socket.Peer(), "http")}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns[c] = struct{}{}
	s.running.Add(1)
	go c.serve()
	return nil
}

func (s *Server) forget(c *conn) {
	c.sock.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.running.Done()
}

// Drain has every answer from now on close its connection, so that clients move
// elsewhere. New connections are still accepted.
func (s *Server) Drain() { s.draining.Store(true) }

// Shutdown stops accepting, closes idle connections, and waits for all requests,
// queued ones and tunnels too. If ctx ends first, it aborts them and returns ctx's cause.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	s.closeListeners()
	s.eachConn(func(c *conn) { c.sock.WakeReader() })
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}

	s.aborted.Store(true)
	s.eachConn(func(c *conn) {
		if x := c.active.Swap(nil); x != nil {
			x.stop(Aborted)
		}
		c.sock.WakeReader()
	})
	select {
	case <-done:
	case <-time.After(abortGrace):
		s.expired.Store(true)
		s.eachConn(func(c *conn) { c.sock.Wake() })
		<-done
	}
	return context.Cause(ctx)
}

func (s *Server) closeListeners() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed.Store(true)
	for _, l := range s.listeners {
		_ = l.SetDeadline(time.Now().Add(lastAccept)) // fails only if Serve has ended
	}
}

func (s *Server) eachConn(f func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		f(c)
	}
}

func (s *Server) warnUntrusted(from *peer) {
	s.untrusted.Do(func() {
		s.log.Warn("replacing forwarding headers from a peer that is not in WEIR_TRUSTED_PROXIES; add it there if it is your proxy",
			"peer", from.address)
	})
}

func (s *Server) warnFailure(code Refusal, requestID []byte, err error) {
	s.failures.Do(func() {
		s.log.Warn("a worker failed a request", "code", string(code), "request_id", string(requestID), "error", err)
	})
}
