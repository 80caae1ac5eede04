package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

const (
	// prefaceLine is how an HTTP/2 connection begins, over TLS or not.
	prefaceLine = "PRI * HTTP/2.0\r\n"

	maxStreams = 250
	// streamWindow is what a client may send on a stream that is not being read.
	streamWindow = 64 << 10
	maxFrame     = 16 << 10
	// pingAfter finds the connections that are dead, or stuck in the middle of a head.
	pingAfter = 30 * time.Second
)

func isPreface(head *http1.Head, err error) bool {
	return errors.Is(err, http1.ErrVersion) && string(head.Method()) == "PRI"
}

// serveHTTP2 lends the connection, whose preface line has been read, to net/http.
// Each has a server of its own, so that it can be told to leave by itself.
func (c *conn) serveHTTP2() {
	stirred := make(chan struct{}, 1)
	c.stirred.Store(&stirred)
	view := sock.NewView(c.sock, prefaceLine)
	server := c.newHTTP2Server()
	listener := &lender{view: view, closed: make(chan struct{})}
	go server.Serve(listener) //nolint:errcheck // it ends only because the listener does
	defer listener.Close()

	// With this, Shutdown sends GOAWAY and does not wait.
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for !c.server.expired.Load() {
		var tick <-chan time.Time
		if notice, leaving := c.notice(); leaving {
			tick = time.After(notice)
		}
		select {
		case <-view.Done():
			c.linger()
			return
		case <-stirred:
		case <-tick: // repeated, since a connection that has not finished its preface misses it
			_ = server.Shutdown(now)
		}
	}
	view.Close()
}

func (c *conn) newHTTP2Server() *http.Server {
	server := &http.Server{
		Handler:                      http.HandlerFunc(c.serveStream),
		Protocols:                    new(http.Protocols),
		DisableGeneralOptionsHandler: true,
		MaxHeaderBytes:               http1.MaxHead,
		ReadHeaderTimeout:            headTimeout,
		IdleTimeout:                  idleTimeout,
		ErrorLog:                     slog.NewLogLogger(c.server.log.Handler(), slog.LevelDebug),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				c.idleSince.Store(time.Now().UnixNano())
			} else if state == http.StateActive {
				c.idleSince.Store(0)
			}
		},
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:      maxStreams,
			MaxReceiveBufferPerStream: streamWindow,
			// Or uploads that wait for a slot would stall those that have one.
			MaxReceiveBufferPerConnection: (maxStreams + 1) * streamWindow,
			MaxReadFrameSize:              maxFrame,
			SendPingTimeout:               pingAfter,
			WriteByteTimeout:              c.server.opts.ClientTimeout,
		},
	}
	server.Protocols.SetUnencryptedHTTP2(true) // TLS, if any, lies below the view
	return server
}

// A lender is a listener with one connection.
type lender struct {
	view    *sock.View
	lent    bool
	closing sync.Once
	closed  chan struct{}
}

func (l *lender) Accept() (net.Conn, error) {
	if !l.lent {
		l.lent = true
		return l.view, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *lender) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *lender) Addr() net.Addr { return l.view.LocalAddr() }
