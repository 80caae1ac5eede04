package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// settle is how long a proxy is left alone before its memory is read.
const settle = 2 * time.Second

// idleMemory is the resident memory while each of the clients, if there are any,
// has had one answer and keeps its connection. A second answer shows that it was kept.
func idleMemory() meter {
	return memory(func(_ context.Context, t turn, clients clients, read func() error) error {
		ask := func(c *client) error { return cmp.Or(c.send(), c.receive(t.traffic)) }
		if err := clients.each(ask); err != nil {
			return err
		}
		return cmp.Or(read(), clients.each(ask))
	})
}

// queuedMemory is the resident memory while each client's request waits behind a
// full limit. All must be answered once that is free.
func queuedMemory() meter {
	return memory(func(ctx context.Context, t turn, clients clients, read func() error) error {
		release, err := t.bench.app.occupy(ctx, t.site)
		if err != nil {
			return err
		}
		release = sync.OnceFunc(release)
		defer release()
		if err := cmp.Or(clients.each((*client).send), read()); err != nil {
			return err
		}
		release()
		return clients.each(func(c *client) error { return c.receive(t.traffic) })
	})
}

// memory runs a scene with the turn's clients, in which read takes the figure.
func memory(scene func(ctx context.Context, t turn, clients clients, read func() error) error) meter {
	return meter{unit: "MiB", fresh: true, once: true, read: func(ctx context.Context, t turn) (s sample, _ error) {
		req, err := t.request(ctx, t.url())
		if err != nil {
			return s, err
		}
		all := make(clients, t.Connections)
		for i := range all {
			all[i] = client{addr: t.Listen, req: req}
		}
		err = scene(ctx, t, all, func() error {
			time.Sleep(settle)
			bytes, err := t.Memory()
			s.figure = float64(bytes) / mebibyte
			return err
		})
		return s, errors.Join(err, all.each((*client).close))
	}}
}

// A client has one connection, from its first request on.
type client struct {
	addr string
	req  *http.Request
	conn net.Conn
}

type clients []client

// each stops at the first error.
func (all clients) each(f func(*client) error) error {
	for i := range all {
		if err := f(&all[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) send() (err error) {
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", c.addr, patience); err != nil {
			return err
		}
	}
	return cmp.Or(c.conn.SetDeadline(time.Now().Add(patience)), c.req.Write(c.conn))
}

func (c *client) receive(t traffic) error {
	if c.conn == nil {
		return net.ErrClosed
	}
	resp, err := http.ReadResponse(bufio.NewReader(c.conn), c.req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return t.check(resp)
}

func (c *client) close() error {
	if c.conn == nil {
		return nil
	}
	return c.conn.Close()
}
