package worker

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/bridge"
	"github.com/weir/weir/internal/sock"
)

const (
	// dialTimeout allows for two lost SYNs.
	dialTimeout = 5 * time.Second
	// maxIdle is well under the shortest keep-alive of the common servers, 2 s,
	// so that a worker does not close a connection just as a request sets out.
	maxIdle = time.Second
	// maxIdleOnce is the same for a request that could not be sent again, and
	// allows for servers that are set to be less patient.
	maxIdleOnce = 50 * time.Millisecond
	// justUsed is so short that asking the kernel about a connection would tell
	// little more than its last answer did.
	justUsed = time.Millisecond
	// maxTurn is how long the older connections are all kept while the newest has had
	// no answer. A worker that serves one at a time gets to it only when they close.
	maxTurn = 25 * time.Millisecond
)

// A Conn carries a request to a worker. The methods are described at [sock.Conn].
type Conn interface {
	Peek(by time.Time) ([]byte, error)
	Discard(n int)
	Buffered() int
	TryWrite(p []byte) ([]byte, error)
	Write(p []byte, by time.Time) ([]byte, error)
	Wake()
	WakeReader()
	CloseWrite() bool
	Close()
}

// conns is a worker's connections. A new one is opened only when none is idle,
// so they never outnumber the requests that the worker has had at once.
type conns struct {
	at      Upstream
	tls     *tls.Config // nil unless the worker speaks it
	streams *streams    // likewise for HTTP/2

	mu     sync.Mutex
	idle   []idleConn // the longest idle first
	expiry *time.Timer
	closed bool
	newest sock.Stream // until it has had an answer
	turn   time.Time   // since when it, or one before it, has waited for another to close
}

type idleConn struct {
	sock.Stream
	since time.Time
}

func newConns(at Upstream, opts *Options) *conns {
	p := &conns{at: at}
	if at.Secure != "" {
		name, _, _ := net.SplitHostPort(at.Secure) // ParseUpstream joined them
		p.tls = &tls.Config{ServerName: name, RootCAs: opts.Roots, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	}
	if at.H2C || opts.Kind == H2C {
		p.streams = newStreams(p.dial)
	}
	return p
}

// Connect returns a connection that was open a moment ago. The caller closes it,
// or gives it to Keep. Repeatable says that the request could be sent again.
func (w *Worker) Connect(ctx context.Context, now time.Time, repeatable bool) (Conn, error) {
	if w.runner != nil {
		return bridge.Open(w.runner), nil
	}
	if w.conns.streams == nil {
		return w.conns.get(ctx, now, repeatable)
	}
	reserved, err := w.conns.streams.reserve(ctx)
	if err != nil {
		return nil, err
	}
	return bridge.Open(reserved), nil
}

// Keep takes back a connection whose exchange ended cleanly.
func (w *Worker) Keep(conn Conn, now time.Time) {
	if stream, lasts := conn.(sock.Stream); lasts {
		w.conns.put(stream, now)
	} else {
		conn.Close()
	}
}

func (p *conns) get(ctx context.Context, now time.Time, repeatable bool) (Conn, error) {
	limit := maxIdleOnce
	if repeatable || p.tls != nil { // those who serve TLS are patient, and handshakes are dear
		limit = maxIdle
	}
	for c := p.pop(); c.Stream != nil; c = p.pop() {
		if idle := now.Sub(c.since); idle < limit && c.Silent(!repeatable || idle > justUsed) {
			return c.Stream, nil
		}
		c.Close()
	}
	dialed, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	plain, err := sock.New(dialed)
	if err != nil {
		return nil, err
	}
	if p.tls == nil {
		p.expect(plain, now)
		return plain, nil
	}
	secure, err := sock.Handshake(plain, tls.Client, p.tls, time.Now().Add(dialTimeout))
	if err != nil {
		plain.Close()
		return nil, err
	}
	return secure, nil
}

func (p *conns) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	return dialer.DialContext(ctx, p.at.Network, p.at.Address)
}

// expect notes a new connection, which the worker may not have accepted yet.
func (p *conns) expect(conn sock.Stream, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.newest == nil {
		p.turn = now
	}
	p.newest = conn
}

func (p *conns) pop() (c idleConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		c, p.idle = p.idle[last], p.idle[:last]
	}
	return c
}

func (p *conns) put(conn sock.Stream, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn == p.newest {
		p.newest = nil
	}
	if p.closed || p.newest != nil && now.Sub(p.turn) > maxTurn {
		p.turn = now
		conn.Close()
		return
	}
	p.idle = append(p.idle, idleConn{conn, now})
	if p.expiry == nil {
		p.expiry = time.AfterFunc(p.idleLimit(), p.expire)
	} else if p.newest != nil {
		p.expiry.Reset(maxTurn)
	}
}

func (p *conns) idleLimit() time.Duration {
	if p.newest != nil {
		return maxTurn
	}
	return maxIdle
}

// expire closes the connections that have been idle too long.
func (p *conns) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOlder(p.idleLimit())
	p.expiry = nil
	if len(p.idle) > 0 {
		p.expiry = time.AfterFunc(p.idleLimit()-time.Since(p.idle[0].since), p.expire)
	}
}

func (p *conns) closeOlder(age time.Duration) {
	p.idle = slices.DeleteFunc(p.idle, func(c idleConn) bool {
		old := time.Since(c.since) >= age
		if old {
			c.Close()
		}
		return old
	})
}

// closeIdle makes way for another connection, at a worker that serves one at a time.
func (p *conns) closeIdle() {
	if p.streams != nil {
		p.streams.closeIdle()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOlder(0)
}

// close closes the idle connections, and the others as they come back.
func (p *conns) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeIdle()
}
