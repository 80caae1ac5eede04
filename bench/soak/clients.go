package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	clients = 32
	// patience is how long a client waits before it calls its request lost.
	patience = time.Minute
)

type outcome uint8

const (
	lost     outcome = iota // no answer, a wrong one, or more than one
	answered                // by a worker, with this request's receipt
	failed                  // by weir, with this request's WORKER_FAILED
	dropped                 // the client left on purpose
)

// A call is what a client saw of the request whose id is its index.
type call struct {
	post    bool
	outcome outcome
	span    span
	err     error // why it is lost
}

type span struct{ from, to time.Time }

func (s span) overlaps(other span) bool { return !s.to.Before(other.from) && !other.to.Before(s.from) }

// send makes the calls with ids from first up to end.
func send(ctx context.Context, addr string, seed uint64, calls []call, first, end int) error {
	var next atomic.Int64
	take := func() int { return first + int(next.Add(1)) - 1 }
	var group errgroup.Group
	for range clients {
		group.Go(func() error {
			c := client{addr: addr}
			defer c.hangUp()
			for id := take(); id < end && ctx.Err() == nil; id = take() {
				r := draw(seed, id)
				began := time.Now()
				outcome, err := c.send(r)
				calls[id] = call{post: r.body != nil, outcome: outcome, span: span{began, time.Now()}, err: err}
				if err != nil {
					c.hangUp()
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

type request struct {
	id   int
	body []byte // nil for a GET
	wire []byte
	// A client that leaves sends only so many bytes, and then lingers.
	leaves bool
	sends  int
	linger time.Duration
	// The last request on a connection is followed by a check that nothing else comes.
	last bool
}

// draw makes a request from its id: 40% are POSTs, a quarter of them chunked, and
// one client in a hundred leaves, half of them in the middle of the request.
func draw(seed uint64, id int) request {
	random := rand.New(rand.NewPCG(seed, uint64(id)))
	r := request{id: id, leaves: random.IntN(100) == 0, last: random.IntN(100) == 0}
	var wait time.Duration
	if random.IntN(10) == 0 {
		wait = time.Duration(1+random.IntN(4)) * time.Millisecond
	}
	head := fmt.Sprintf("/work/%d/%s HTTP/1.1\r\nHost: soak\r\nX-Request-Id: %[1]d\r\n", id, wait)
	kind := random.IntN(10)
	if kind < 4 {
		r.body = bytes.Repeat(fmt.Append(nil, id), 1+random.IntN(500))
	}
	switch {
	case r.body == nil:
		r.wire = fmt.Appendf(nil, "GET %s\r\n", head)
	case kind == 0:
		r.wire = fmt.Appendf(nil, "POST %sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", head, len(r.body), r.body)
	default:
		r.wire = fmt.Appendf(nil, "POST %sContent-Length: %d\r\n\r\n%s", head, len(r.body), r.body)
	}
	r.sends = len(r.wire)
	if r.leaves {
		r.sends = min(r.sends, 1+random.IntN(2*r.sends))
		r.linger = time.Duration(random.IntN(3000)) * time.Microsecond
	}
	return r
}

// A client writes requests itself, since net/http's would repeat some that fail.
type client struct {
	addr    string
	conn    *net.TCPConn
	answers *bufio.Reader
}

func (c *client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

func (c *client) send(r request) (outcome, error) {
	if c.conn == nil {
		conn, err := net.Dial("tcp", c.addr)
		if err != nil {
			return lost, err
		}
		c.conn, c.answers = conn.(*net.TCPConn), bufio.NewReader(conn)
	}
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return lost, err
	}
	if _, err := c.conn.Write(r.wire[:r.sends]); err != nil {
		return lost, err
	}
	if r.leaves {
		time.Sleep(r.linger)
		c.hangUp()
		return dropped, nil
	}
	return c.receive(r)
}

func (c *client) receive(r request) (outcome, error) {
	answer, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return lost, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil {
		return lost, err
	}
	if r.last || answer.Close {
		defer c.hangUp()
		_ = c.conn.CloseWrite() // weir may have closed already
		if extra, _ := io.ReadAll(c.answers); len(extra) > 0 {
			return lost, errors.New("a second answer: " + string(extra))
		}
	}
	switch {
	case answer.StatusCode == http.StatusOK && string(body) == receipt(r.id, r.body):
		return answered, nil
	case bytes.Contains(body, []byte(`"WORKER_FAILED"`)) && bytes.Contains(body, fmt.Appendf(nil, `"%d"`, r.id)):
		return failed, nil
	}
	return lost, fmt.Errorf("the answer was %s: %s", answer.Status, body)
}
