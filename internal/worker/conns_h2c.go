package worker

import (
	"context"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
)

// streams is a worker's HTTP/2 connections. It has a second only while the first
// is at the worker's limit of streams.
type streams struct {
	transport *http.Transport
	turn      *semaphore.Weighted // guards open; a mutex could not be given up while another dials
	open      []*http.ClientConn
}

func newStreams(dial func(context.Context) (net.Conn, error)) *streams {
	return &streams{transport: transport(true, dial), turn: semaphore.NewWeighted(1)}
}

// transport speaks to a worker over the connections that dial gives it.
func transport(h2c bool, dial func(context.Context) (net.Conn, error)) *http.Transport {
	t := &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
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

// reserve returns a connection with room held for one request.
func (s *streams) reserve(ctx context.Context) (*http.ClientConn, error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	s.open = slices.DeleteFunc(s.open, func(c *http.ClientConn) bool { return c.Err() != nil })
	for _, c := range s.open {
		if c.Reserve() == nil {
			return c, nil
		}
	}
	c, err := s.transport.NewClientConn(ctx, "http", "worker:80")
	if err != nil {
		return nil, err
	}
	s.open = append(s.open, c)
	return c, c.Reserve()
}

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
