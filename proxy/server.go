package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/sock"
)

const (
	// acceptPause is the rest after a failed accept, as when descriptors run out.
	acceptPause = 50 * time.Millisecond
	// abortGrace is the time that aborted requests have to tell their clients.
	abortGrace = time.Second
	emptyCheck = 5 * time.Millisecond
)

// A Server serves clients from pools of workers.
type Server struct {
	opts       Options
	routes     []*route
	matches    matchIndex // of the routes
	jobMatches matchIndex
	nowhere    *route // stands in for the route of a request that has none
	log        *slog.Logger

	crowd           crowd
	crew            crew
	replays         atomic.Int64 // calls of Replay
	budget          budget
	relays, streams sync.Pool
	refusals        sync.Pool

	// The stages of stopping, in order.
	draining, closed, aborted, expired atomic.Bool

	untrusted      sync.Once
	failures, jams rate.Sometimes

	serving   sync.WaitGroup // calls of Serve
	mu        sync.Mutex
	listeners []*sock.Listener
}

// New returns a server that gives each request to the first of routes that matches it.
func New(routes []Route, opts Options, log *slog.Logger) *Server {
	if opts.TLS != nil {
		opts.TLS = opts.TLS.Clone()
		opts.TLS.NextProtos = []string{"h2", "http/1.1"}
	}
	s := &Server{
		opts:     opts,
		nowhere:  &route{observer: opts.Unrouted},
		log:      log,
		crew:     crew{work: make(chan chore)},
		failures: rate.Sometimes{First: 10, Interval: time.Second},
		jams:     rate.Sometimes{Interval: 10 * time.Second},
	}
	s.crowd.init(opts.MaxConnections)
	var lists [][]Match
	for _, r := range routes {
		s.routes, lists = append(s.routes, newRoute(r)), append(lists, r.Match)
	}
	s.matches, s.jobMatches = newMatchIndex(lists), newMatchIndex([][]Match{opts.Jobs.Match})
	return s
}

// Serve accepts clients from a TCP or Unix listener, which it closes. After
// Shutdown it returns nil.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	l, err := sock.Listen(listener)
	if err != nil {
		return err
	}
	defer l.Close()
	if !s.listen(l) {
		return nil
	}
	defer s.serving.Done()
	// Closing the listener resets the connections that it has not handed over, so they too get a last call.
	for end := (time.Time{}); end.IsZero() || time.Now().Before(end); {
		if end.IsZero() && s.closed.Load() {
			end = time.Now().Add(lastCall)
		}
		switch accepted, err := l.Accept(end); {
		case err == nil:
			s.adopt(accepted)
		case !errors.Is(err, sock.ErrWoken) && !errors.Is(err, sock.ErrTimeout):
			s.jams.Do(func() { s.log.Error("cannot accept a connection", "error", err) })
			time.Sleep(acceptPause)
		}
	}
	return nil
}

// listen reports false if it is too late to serve.
func (s *Server) listen(l *sock.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Load() {
		return false
	}
	s.listeners = append(s.listeners, l)
	s.serving.Add(1)
	return true
}

func (s *Server) adopt(socket *sock.Conn) {
	now := time.Now()
	c := &conn{server: s, raw: socket, sock: socket, peer: s.opts.peer(socket.Peer().Addr()), idleBy: now.Add(idleTimeout)}
	c.resume = func() { s.crew.run(c) }
	c.idleSince.Store(now.Add(lastCall).UnixNano())
	verdict := s.crowd.enter(c)
	for verdict == early && time.Since(now) < acceptPause { // meanwhile the kernel holds the others
		time.Sleep(time.Millisecond)
		verdict = s.crowd.enter(c)
	}
	if verdict != welcomed {
		c.verdict = TooManyConnections
		s.jams.Do(func() {
			s.log.Warn("refusing connections at WEIR_MAX_CONNECTIONS, or for want of descriptors", "limit", s.opts.MaxConnections)
		})
	}
	if verdict > tolerated {
		socket.Break()
		socket.Close()
	} else {
		c.resume()
	}
}

// Drain has every answer from now on close its connection, so that clients move
// elsewhere. New connections are still accepted.
func (s *Server) Drain() { s.draining.Store(true) }

// Shutdown stops accepting, closes idle connections, and waits for all requests,
// queued ones and tunnels too. If ctx ends first, it aborts them and returns ctx's cause.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	s.closeListeners()
	s.crowd.wakeAll()
	s.serving.Wait()
	defer s.crew.dismiss()
	if s.empties(ctx) {
		return nil
	}
	s.abort(&s.aborted)
	grace, cancel := context.WithTimeout(context.Background(), abortGrace)
	defer cancel()
	if !s.empties(grace) {
		s.abort(&s.expired)
		s.empties(context.Background())
	}
	return context.Cause(ctx)
}

func (s *Server) abort(stage *atomic.Bool) {
	stage.Store(true)
	for _, r := range s.routes {
		r.slots.Abort(Aborted)
	}
}

// empties has every connection look at the stage reached, and reports whether
// they all end before ctx does.
func (s *Server) empties(ctx context.Context) bool {
	s.crowd.wakeAll()
	for !s.crowd.empty() || s.replays.Load() > 0 {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(emptyCheck):
		}
	}
	return true
}

func (s *Server) closeListeners() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed.Store(true)
	for _, l := range s.listeners {
		l.Wake()
	}
}
