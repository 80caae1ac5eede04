package main

import (
	"net"
	"time"
)

const ms = time.Millisecond

// An app is something to serve, with the load that it is put under.
type app struct {
	name, title string

	// It is one of these: a model, a server at an address, or a callable in app.py
	// of which the peers run as many copies as they see fit.
	model    *shape
	command  func(addr string) []string
	callable string
	// database starts what the app asks, and returns how to reach it. It may be nil.
	database func(*cell) (string, error)
	computes bool

	// The load is rate arrivals a second, or clients that each wait for their answer.
	rate    float64
	clients int
	// The period from from to to is scored, in seconds.
	from, to int

	// service is the latency with no load, and possible the most answers a second
	// during the scored period. If that is zero, it is the best that a peer got.
	service  time.Duration
	possible float64
	// limit and queue are HAProxy's best settings for this app.
	limit int
	queue time.Duration
}

func allApps() []app {
	database := &shape{knee: 6, thrash: 0.2, service: 50 * ms}
	return []app{
		{
			name: "serial", title: "Serial app: one request at a time, 2x overload",
			model: &shape{knee: 1, service: 20 * ms},
			rate:  100, from: 20, to: 40, service: 20 * ms, possible: 50, limit: 2, queue: 30 * ms,
		}, {
			name: "thrashing", title: "Thrashing app: best at 8 at once, 2x overload",
			model: &shape{knee: 8, thrash: 0.2, service: 40 * ms},
			rate:  400, from: 20, to: 40, service: 40 * ms, possible: 200, limit: 8, queue: 20 * ms,
		}, {
			name: "wide", title: "Wide, healthy app: 128 in flight",
			model: &shape{knee: 500, service: 400 * ms},
			rate:  320, from: 20, to: 40, service: 400 * ms, possible: 320, limit: 500, queue: 100 * ms,
		}, {
			name: "falls", title: "Capacity falls to a quarter after 10 s",
			model: &shape{knee: 32, thrash: 0.1, service: 80 * ms, later: &shape{knee: 8, service: 80 * ms}},
			rate:  280, from: 20, to: 40, service: 80 * ms, possible: 100, limit: 8, queue: 40 * ms,
		}, {
			name: "slower", title: "App gets 4x slower after 10 s, and still copes",
			model: &shape{knee: 500, service: 50 * ms, later: &shape{knee: 500, service: 200 * ms}},
			rate:  320, from: 10, to: 40, service: 200 * ms, possible: 320, limit: 500, queue: 100 * ms,
		}, {
			name: "start", title: "The first 10 s of a healthy app with 700 in flight",
			model: &shape{knee: 1000, service: 500 * ms}, computes: true, // at this rate, even sleeping does
			rate: 1400, to: 10, service: 500 * ms, possible: 1400, limit: 1000, queue: 100 * ms,
		}, {
			name: "gunicorn", title: "gunicorn with 32 threads, hashing on one core, 2x overload",
			command: threads("32", "hashes"), computes: true,
			rate: 100, from: 20, to: 35, service: 21 * ms, limit: 2, queue: 30 * ms,
		}, {
			name: "node", title: "Node, waiting 20 ms and computing 5 ms, 2x overload",
			command: node, computes: true,
			rate: 380, from: 20, to: 35, service: 26 * ms, limit: 6, queue: 20 * ms,
		}, {
			name: "postgres", title: "Python on PostgreSQL with contended rows, 2x overload",
			command: threads("64", "transfers"), database: (*cell).startPostgres, computes: true,
			rate: 360, from: 20, to: 35, service: 21 * ms, limit: 12, queue: 20 * ms,
		}, {
			name: "io", title: "Spawned workers that wait: demand needs 10",
			callable: "waits",
			rate:     100, from: 25, to: 50, service: 100 * ms, possible: 100,
		}, {
			name: "database", title: "Spawned workers on a database that peaks at 6 queries, 2x overload",
			callable: "queries", database: func(c *cell) (string, error) { return c.startModel(database) },
			rate: 240, from: 25, to: 50, service: 50 * ms, possible: 120,
		}, {
			name: "cpu", title: "Spawned workers that hash, on one core, 2x overload",
			callable: "hashes", computes: true,
			rate: 100, from: 25, to: 40, service: 21 * ms,
		}, {
			name: "loop", title: "Spawned workers that wait, and 32 clients in a loop",
			callable: "waits",
			clients:  32, from: 30, to: 40, service: 100 * ms, possible: 320,
		},
	}
}

func appNames() []string {
	var names []string
	for _, a := range allApps() {
		names = append(names, a.name)
	}
	return names
}

func threads(n, callable string) func(string) []string {
	return func(addr string) []string { return gunicorn(addr, callable, "--threads", n) }
}

func gunicorn(addr, callable string, flags ...string) []string {
	return append([]string{"gunicorn", "--chdir", "apps", "--bind", addr, "--graceful-timeout", "1", "app:" + callable}, flags...)
}

func node(addr string) []string {
	_, port, _ := net.SplitHostPort(addr)
	return []string{"node", "apps/server.cjs", port}
}
