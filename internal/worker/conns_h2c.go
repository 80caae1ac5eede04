package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/pause"
	"github.com/weir/weir/internal/sock"
)

// maxTurnedAway is how often a request that a worker has not looked at is offered
// again. The pauses double, and come to about a second.
const maxTurnedAway = 11

// streams is a worker's HTTP/2 connections. It has a second only while the first
// is at the worker's limit of streams.
type streams struct {
	dial func(context.Context) (net.Conn, error)
	turn *semaphore.Weighted // guards open; a mutex could not be given up while another dials
	open []multiplexed
}

type multiplexed struct {
	*http.ClientConn
	socket net.Conn
}

func newStreams(dial func(context.Context) (net.Conn, error)) *streams {
	return &streams{dial: dial, turn: semaphore.NewWeighted(1)}
}

// transport speaks to a worker over conn.
func transport(h2c bool, conn net.Conn) *http.Transport {
	t := &http.Transport{
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		Protocols:          new(http.Protocols),
		DisableCompression: true,
		IdleConnTimeout:    time.Minute,
		// The default window, 4 MiB, would be held for each slow client.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 256 << 10},
	}
	t.Protocols.SetHTTP1(!h2c)
	t.Protocols.SetUnencryptedHTTP2(h2c)
	return t
}

// A reservation is room for one request on a connection.
type reservation struct {
	*http.ClientConn
	streams *streams
}

func (s *streams) reserve(ctx context.Context) (reservation, error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return reservation{}, err
	}
	defer s.turn.Release(1)
	s.open = slices.DeleteFunc(s.open, func(c multiplexed) bool { return c.Err() != nil })
	for _, c := range s.open {
		if !sock.HungUp(c.socket) && c.Reserve() == nil {
			return reservation{c.ClientConn, s}, nil
		}
	}
	socket, err := s.dial(ctx)
	if err != nil {
		return reservation{}, err
	}
	greeted := &greeting{Conn: socket, over: make(chan struct{})}
	c, err := transport(true, greeted).NewClientConn(ctx, "http", "worker:80")
	if err == nil {
		err = greeted.await(ctx)
	}
	if err != nil {
		socket.Close()
		return reservation{}, err
	}
	s.open = append(s.open, multiplexed{c, socket})
	return reservation{c, s}, c.Reserve()
}

// A greeting is a connection that tells when net/http has taken in the worker's
// settings. Until then it would reserve more streams than the worker may allow,
// and those reservations would wait for each other for ever.
type greeting struct {
	net.Conn
	reads int
	over  chan struct{}
}

// Read is called again only once what the first call gave has been dealt with.
func (g *greeting) Read(p []byte) (n int, err error) {
	if g.reads++; g.reads == 2 {
		close(g.over)
	}
	if n, err = g.Conn.Read(p); err != nil && g.reads == 1 {
		g.reads++
		close(g.over)
	}
	return n, err
}

func (g *greeting) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	select {
	case <-g.over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RoundTrip offers the request again, whatever its method, if the worker turns it
// away: as servers do when they renew a connection, or have all the streams they allow.
func (r reservation) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for tries := 0; ; tries++ {
		var sent atomic.Bool
		attempt := request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}))
		var err error
		if tries > 0 && request.GetBody != nil {
			if attempt.Body, err = request.GetBody(); err != nil {
				r.Release()
				return nil, err
			}
		}
		answer, err := r.ClientConn.RoundTrip(attempt)
		if err == nil || sent.Load() && !turnedAway(err) || tries == maxTurnedAway || ctx.Err() != nil {
			return answer, err
		}
		pause.For(ctx, rand.N(time.Millisecond<<tries))
		if r, err = r.streams.reserve(ctx); err != nil {
			return nil, err
		}
	}
}

// turnedAway reports whether err promises that the request was not processed
// (RFC 9113, 8.7). net/http exports no name for the second kind.
func turnedAway(err error) bool {
	const refusedStream = 7
	reset, _ := errors.AsType[streamError](err)
	return reset.Code == refusedStream || strings.Contains(err.Error(), "graceful shutdown GOAWAY")
}

// A streamError has the fields of net/http's own, which errors.As then fills in.
type streamError struct {
	StreamID, Code uint32
	Cause          error
}

func (streamError) Error() string { return "the stream was reset" }

// closeIdle closes the connections that have no request, unless one is being dialled.
func (s *streams) closeIdle() {
	if !s.turn.TryAcquire(1) {
		return
	}
	defer s.turn.Release(1)
	for _, c := range s.open {
		if c.InFlight() == 0 {
			c.Close()
		}
	}
}
