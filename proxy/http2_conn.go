package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/weir/weir/internal/http1"
)

const (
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
	link := newLink(c)
	server := link.newServer()
	_ = server.Serve(&lender{link}) // it returns at once, and the link is served on

	// With this, Shutdown sends GOAWAY and does not wait.
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for told := false; ; {
		var tick <-chan time.Time
		if c.server.expired.Load() {
			link.Close()
		} else if notice, leaving := c.notice(); leaving {
			tick = time.After(notice)
		}
		select {
		case <-link.closed:
			link.settle()
			c.linger()
			return
		case <-stirred:
		case <-tick:
			if told && c.idleSince.Load() != 0 {
				link.Close() // net/http would give the client a second more
			}
			told = true
			_ = server.Shutdown(now) // repeated, since one that has not finished its preface misses it
		}
	}
}

func (l *link) newServer() *http.Server {
	c := l.conn
	server := &http.Server{
		Handler:                      http.HandlerFunc(l.serveStream),
		Protocols:                    new(http.Protocols),
		DisableGeneralOptionsHandler: true,
		MaxHeaderBytes:               http1.MaxHead,
		IdleTimeout:                  idleTimeout,
		ErrorLog:                     slog.NewLogLogger(c.server.log.Handler(), slog.LevelDebug),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateIdle:
				c.idleSince.Store(time.Now().UnixNano())
			case http.StateActive:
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
		},
	}
	server.Protocols.SetUnencryptedHTTP2(true) // TLS, if any, lies below the link
	return server
}

// A lender is a listener with one connection.
type lender struct{ link net.Conn }

func (l *lender) Accept() (link net.Conn, err error) {
	if link, l.link = l.link, nil; link == nil {
		err = net.ErrClosed
	}
	return link, err
}

func (*lender) Close() error   { return nil }
func (*lender) Addr() net.Addr { return new(net.TCPAddr) }
