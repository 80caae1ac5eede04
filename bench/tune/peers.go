package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A peer is one way to serve an app.
type peer struct {
	name, title, colour string
	// start has it serve the cell's app, and returns where.
	start func(*cell) (addr string, err error)
}

// The most workers that a scaler may run.
const mostWorkers = "64"

func weirPeer() peer { return peer{"weir", "weir, told nothing", "#0b62d6", (*cell).startWeir} }

func proxies() []peer {
	return []peer{
		{"none", "no proxy", "#8c8c8c", (*cell).startApp},
		{"guess", "HAProxy, one guess (32, 500 ms queue)", "#d9822b", func(c *cell) (string, error) {
			return c.startHAProxy((*cell).startApp, 32, 500*ms)
		}},
		{"vegas", "go-concurrency-limits (Vegas)", "#9558b2", library("vegas")},
		{"failsafe", "failsafe-go", "#d1495b", library("failsafe")},
		{"tuned", "HAProxy, tuned for the app", "#2a9d5c", func(c *cell) (string, error) {
			return c.startHAProxy((*cell).startApp, c.app.limit, c.app.queue)
		}},
		weirPeer(),
	}
}

func scalers() []peer {
	return []peer{
		{"busyness", "uWSGI, busyness", "#d1495b", uwsgi("busyness", "--plugin", "cheaper_busyness")},
		{"spare", "uWSGI, spare", "#d9822b", uwsgi("spare")},
		{"fixed", "gunicorn, 5 workers, behind HAProxy", "#2a9d5c", func(c *cell) (string, error) {
			return c.startHAProxy(func(c *cell) (string, error) {
				return c.startWorkers(func(addr string) []string { return gunicorn(addr, c.app.callable, "--workers", "5") })
			}, 5, 700*ms)
		}},
		weirPeer(),
	}
}

func (a app) peers() []peer {
	if a.callable != "" {
		return scalers()
	}
	return proxies()
}

func peerNames() []string {
	var names []string
	for _, p := range slices.Concat(proxies(), scalers()) {
		if !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

func library(kind string) func(*cell) (string, error) {
	return func(c *cell) (string, error) {
		upstream, err := c.startApp()
		if err != nil {
			return "", err
		}
		return c.listen(c.frontCPU, func(addr string) []string { return []string{c.self, "serve", kind, addr, upstream} })
	}
}

func uwsgi(algorithm string, flags ...string) func(*cell) (string, error) {
	return func(c *cell) (string, error) {
		return c.startWorkers(func(addr string) []string {
			return append([]string{
				"uwsgi_python3", "--http-socket", addr, "--chdir", "apps", "--module", "app:" + c.app.callable,
				"--master", "--die-on-term", "--disable-logging", "--ignore-write-errors", "--disable-write-exception",
				"--workers", mostWorkers, "--cheaper", "1", "--cheaper-algo", algorithm,
			}, flags...)
		})
	}
}

const haproxyConfig = `global
	maxconn 4000
defaults
	mode http
	timeout client 30s
	timeout server 30s
	timeout connect 5s
	timeout queue %dms
listen app
	bind "$LISTEN"
	server app %s maxconn %d
`

func (c *cell) startHAProxy(startApp func(*cell) (string, error), limit int, queue time.Duration) (string, error) {
	upstream, err := startApp(c)
	if err != nil {
		return "", err
	}
	config := filepath.Join(c.dir, c.app.name+"-"+c.peer.name+".cfg")
	if err := os.WriteFile(config, fmt.Appendf(nil, haproxyConfig, queue.Milliseconds(), upstream, limit), 0o600); err != nil {
		return "", err
	}
	return c.listen(c.frontCPU, func(addr string) []string { return []string{"env", "LISTEN=" + addr, "haproxy", "-db", "-f", config} })
}

func (c *cell) startWeir() (string, error) {
	admin := c.address()
	cpu, settings, command := c.appCPU, "WEIR_MAX_WORKERS="+mostWorkers, []string{c.weir, "--"}
	if c.app.callable != "" {
		command = append(command, gunicorn("127.0.0.1:{port}", c.app.callable)...)
	} else {
		upstream, err := c.startApp()
		if err != nil {
			return "", err
		}
		cpu, settings, command = c.frontCPU, "WEIR_UPSTREAM="+upstream, command[:1]
	}
	c.inspect = func() (limit, workers int, err error) { return askWeir(c.ctx, admin) }
	addr, err := c.listen(cpu, func(addr string) []string {
		return append([]string{"env", "WEIR_LISTEN=" + addr, "WEIR_ADMIN_LISTEN=" + admin, "WEIR_LOG_LEVEL=debug", "WEIR_LOG_FORMAT=text", settings}, command...)
	})
	return addr, err
}
