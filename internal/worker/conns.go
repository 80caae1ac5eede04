package worker

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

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
	// justUsed is so short that testing a connection would tell little more than
	// its last answer did.
	justUsed = time.Millisecond
)

// conns is a worker's connections. A new one is opened only when none is idle,
// so they never outnumber the requests that the worker has had at once.
type conns = *connPool

type connPool struct {
	network, address string

	mu     sync.Mutex
	idle   []idleConn // the longest idle first
	expiry *time.Timer
	closed bool
}

type idleConn struct {
	*sock.Conn
	since time.Time
}

func newConns(network, address string) *connPool {
	return &connPool{network: network, address: address}
}

// Connect returns a connection that was open a moment ago. The caller closes it,
// or gives it to Keep. Repeatable says that the request could be sent again.
func (w *Worker) Connect(ctx context.Context, now time.Time, repeatable bool) (*sock.Conn, error) {
	return w.conns.get(ctx, now, repeatable)
}

// Keep takes back a connection whose exchange ended cleanly.
func (w *Worker) Keep(conn *sock.Conn, now time.Time) { w.conns.put(conn, now) }

func (p *connPool) get(ctx context.Context, now time.Time, repeatable bool) (*sock.Conn, error) {
	limit := maxIdleOnce
	if repeatable {
		limit = maxIdle
	}
	for c := p.pop(); c.Conn != nil; c = p.pop() {
		if idle := now.Sub(c.since); repeatable && idle < justUsed || idle < limit && c.Silent() {
			return c.Conn, nil
		}
		c.Close()
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	conn, err := dialer.DialContext(ctx, p.network, p.address)
	if err != nil {
		return nil, err
	}
	return sock.New(conn)
}

func (p *connPool) pop() (c idleConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		c, p.idle = p.idle[last], p.idle[:last]
	}
	return c
}

func (p *connPool) put(conn *sock.Conn, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		conn.Close()
		return
	}
	p.idle = append(p.idle, idleConn{conn, now})
	if p.expiry == nil {
		p.expiry = time.AfterFunc(maxIdle, p.expire)
	}
}

// expire closes the connections that have been idle too long.
func (p *connPool) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOlder(maxIdle)
	p.expiry = nil
	if len(p.idle) > 0 {
		p.expiry = time.AfterFunc(maxIdle-time.Since(p.idle[0].since), p.expire)
	}
}

func (p *connPool) closeOlder(age time.Duration) {
	p.idle = slices.DeleteFunc(p.idle, func(c idleConn) bool {
		old := time.Since(c.since) >= age
		if old {
			c.Close()
		}
		return old
	})
}

// closeIdle makes way for another connection, at a worker that serves one at a time.
func (p *connPool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOlder(0)
}

// close closes the idle connections, and the others as they come back.
func (p *connPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.closeOlder(0)
}
