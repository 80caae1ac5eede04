package main

import (
	"fmt"
	"slices"
	"strings"
)

// A path is one kind of traffic, with the way that the proxy is set up for it.
type path struct {
	name, title string
	setup
	traffic
	meter meter
	// without lists the peers that cannot do it, or not in the one process that is measured.
	without string
}

func (p path) String() string { return p.name }

func (p path) has(peer peer) bool { return !slices.Contains(strings.Fields(p.without), peer.name) }

// A setup is how a proxy's settings differ from those for the small GET.
type setup struct {
	// Limit is a fixed number of requests at once. The excess is refused, unless Queue is set.
	Limit int
	Queue bool
	// Connections is the number of clients, where that is not 64.
	Connections int
	// Workers is the number of the backend's addresses, and Routes that of path prefixes, where there are many.
	Workers, Routes int

	TLS, HTTP2, Unix, Log, TwoCores bool
	// Streams has each piece of an answer passed on at once, and LargeHeads makes room for 64 KiB.
	Streams, LargeHeads bool
	// app takes the place of the nginx backend.
	app bool
}

const (
	mebibyte = 1 << 20
	hello    = "Hello, world!\n"
	// crowd is as many clients as fit in 20,000 descriptors, with a backend connection each.
	crowd       = 9000
	mostWorkers = 2000
)

func allPaths() []path {
	small := traffic{target: "/small", answer: hello}
	with := func(change func(*traffic)) traffic {
		t := small
		change(&t)
		return t
	}
	download := func(n int) traffic { return traffic{target: fmt.Sprint("/large/", n), answer: lines(n * mebibyte)} }
	upload := func(n int) traffic { return traffic{target: "/upload", upload: n, answer: fmt.Sprintln(n, "bytes")} }
	headers := func(n int) traffic { return with(func(t *traffic) { t.padding = n }) }
	tenants := func(n int) traffic { return traffic{target: "/r0/small", answer: hello, tenants: n} }
	const (
		bare    = "reverseproxy" // it has no settings
		noQueue = bare + " nginx traefik"
	)
	return []path{
		{"get", "small GET", setup{}, small, cpu(), ""},
		{"post", "4 KiB POST", setup{}, upload(4096), cpu(), ""},
		{"connect", "a connection a request", setup{}, with(func(t *traffic) { t.close = true }), cpu(), ""},
		{"large", "1 MiB answer", setup{}, download(1), cpu(), ""},
		{"large10", "10 MiB answer", setup{Connections: 8}, download(10), cpu(), bare},
		{"refuse", "a refusal", setup{Limit: 1, app: true}, small, refusals(), bare},
		{"upload", "1 MiB upload", setup{app: true}, upload(mebibyte), cpu(), bare},
		{"upload10", "10 MiB upload", setup{Connections: 8, app: true}, upload(10 * mebibyte), cpu(), bare},
		{"headers", "3 KiB of headers", setup{LargeHeads: true}, headers(3), cpu(), bare},
		{"headers10", "30 KiB of headers", setup{LargeHeads: true}, headers(30), cpu(), bare},
		{"tls", "TLS", setup{TLS: true}, small, cpu(), bare},
		{"h2", "HTTP/2 in", setup{HTTP2: true}, small, cpuUnder(h2load), bare},
		{"websocket", "a WebSocket echo", setup{Streams: true, app: true}, small, cpuUnder(echoes), bare},
		{"events", "an event of a stream", setup{Streams: true, app: true}, eventStream(), cpu(), bare},
		{"unix", "a worker on a Unix socket", setup{Unix: true}, small, cpu(), bare + " traefik"},
		{"log", "with an access log", setup{Log: true}, small, cpu(), bare},
		{"cores", "on both cores", setup{TwoCores: true}, small, cpu(), bare + " nginx"},
		{"workers", "200 workers", setup{Workers: 200}, small, cpu(), bare},
		{"workers10", "2,000 workers", setup{Workers: mostWorkers}, small, cpu(), bare},
		{"routes", "100 routes, 1,000 tenants", setup{Routes: 100}, tenants(1000), cpu(), bare},
		{"routes10", "1,000 routes, 10,000 tenants", setup{Routes: 1000}, tenants(10_000), cpu(), bare},
		{"clients", "1,000 connections", setup{Connections: 1000}, small, steadyCPU(), bare},
		{"clients10", "9,000 connections", setup{Connections: crowd, Queue: true}, small, steadyCPU(), bare},
		{"queue", "a queue of 1,000", setup{Connections: 1000, Limit: 32, Queue: true}, small, steadyCPU(), noQueue},
		{"queue10", "a queue of 9,000", setup{Connections: crowd, Limit: 32, Queue: true}, small, steadyCPU(), noQueue},
		{"latency", "added latency, one connection", setup{Connections: 1}, small, addedLatency(), bare},
		{"idle", "idle", setup{}, small, idleMemory(), ""},
		{"idle-clients", "9,000 idle connections", setup{Connections: crowd}, small, idleMemory(), ""},
		{"queued-clients", "9,000 queued requests", setup{Connections: crowd, Limit: 1, Queue: true, app: true}, small, queuedMemory(), noQueue},
	}
}

// lines returns size bytes in which no two lines are alike.
func lines(size int) string {
	var text strings.Builder
	for line := 0; text.Len() < size; line++ {
		fmt.Fprintf(&text, "%01023d\n", line)
	}
	return text.String()
}
