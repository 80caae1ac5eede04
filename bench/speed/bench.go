package main

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	proxyCore, loadCore, bothCores = "0", "1", "0-1"
	// patience bounds the wait for any one answer.
	patience = 20 * time.Second
)

// A bench is what stays the same from one path to the next.
type bench struct {
	dir      string
	programs map[string]string // by peer, those that were built
	roots    *x509.CertPool
	backend  *server
	app      *app
	// directLatency is the backend's own median, in microseconds.
	directLatency func() (int, error)
}

func newBench(ctx context.Context, dir string, programs map[string]string) (*bench, error) {
	certificate, err := newCertificate()
	if err != nil {
		return nil, err
	}
	b := &bench{dir: dir, programs: programs, roots: x509.NewCertPool()}
	b.roots.AppendCertsFromPEM(certificate)
	for name, text := range map[string]string{"wrk.lua": script, "tls.pem": string(certificate), "1": lines(mebibyte), "10": lines(10 * mebibyte)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	if err := prepareProcess(); err != nil {
		return nil, err
	}
	backend := peer{name: "backend", command: nginxCommand}
	if b.backend, err = backend.start(ctx, site{Dir: dir, setup: setup{Workers: mostWorkers, Connections: crowd}}, loadCore); err != nil {
		return nil, err
	}
	b.app = newApp()
	b.directLatency = sync.OnceValues(func() (int, error) {
		direct := &server{site: site{Listen: b.backend.Listen, setup: setup{Connections: 1}}}
		r, err := wrk(ctx, turn{direct, traffic{target: "/small", answer: hello}, b, 1})
		return r.MedianLatency, err
	})
	return b, nil
}

// prepareProcess moves this process to the load's core, and gives it all the
// descriptors that it may have. Its children inherit both.
func prepareProcess() error {
	if out, err := exec.Command("taskset", "--all-tasks", "--pid", "--cpu-list", loadCore, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w\n%s", err, out)
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = limit.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

func (b *bench) close() {
	b.backend.Stop()
	b.app.Close()
}

// A contestant is one peer on one path.
type contestant struct {
	peer
	server  *server // nil while it is stopped
	samples []sample
	err     error // after which it sits out
}

// compare has the peers take turns on a path.
func (b *bench) compare(ctx context.Context, path path, peers []peer, rounds, seconds int) []*contestant {
	var all, playing []*contestant
	for _, p := range peers {
		c := &contestant{peer: p}
		defer c.stop()
		if all = append(all, c); path.has(p) {
			playing = append(playing, c)
		}
	}
	if !path.meter.fresh {
		b.warmUp(ctx, path, playing)
	}
	if path.meter.once {
		rounds = 1
	}
	for round := range rounds {
		for i := range playing {
			c := playing[(round+i)%len(playing)] // nobody is always first
			if s, ok := b.play(ctx, path, c, seconds); ok {
				c.samples = append(c.samples, s)
				fmt.Fprintf(os.Stderr, "%s, round %d: %-12s %8.2f %s %7.0f/s\n", path.name, round+1, c.title, s.figure, path.meter.unit, s.perSecond)
			}
			if path.meter.fresh {
				c.stop()
			}
		}
	}
	return all
}

// warmUp starts the peers, and gives them all a turn at the same time that does not count.
func (b *bench) warmUp(ctx context.Context, path path, playing []*contestant) {
	for _, c := range playing {
		c.server, c.err = b.start(ctx, path, c.peer)
	}
	if path.Limit == 1 || path.Connections == 1 {
		return // these paths hold the app, or time the backend, for one peer at a time
	}
	var group sync.WaitGroup
	for _, c := range playing {
		group.Go(func() { b.play(ctx, path, c, 1) })
	}
	group.Wait()
}

// play gives c a turn, unless it has failed before.
func (b *bench) play(ctx context.Context, path path, c *contestant, seconds int) (s sample, ok bool) {
	if c.server == nil && c.err == nil {
		c.server, c.err = b.start(ctx, path, c.peer)
	}
	if c.err != nil {
		return s, false
	}
	s, err := path.meter.read(ctx, turn{c.server, path.traffic, b, seconds})
	if err != nil {
		c.err = c.server.explain(err)
	}
	return s, err == nil
}

func (c *contestant) stop() {
	if c.server != nil {
		c.server.Stop()
		c.server = nil
	}
}

// start returns once the peer gives the path's right answer, which is not yet so
// when Traefik begins to listen.
func (b *bench) start(ctx context.Context, path path, p peer) (*server, error) {
	s := site{setup: path.setup, Program: b.programs[p.name], Dir: b.dir, Backend: b.backend.Listen, Socket: b.backend.Dir + "/socket", roots: b.roots}
	if path.app {
		s.Backend = b.app.Listener.Addr().String()
	}
	cores := proxyCore
	if path.TwoCores {
		cores = bothCores
	}
	proxy, err := p.start(ctx, s, cores)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err = path.try(ctx, proxy.site); err == nil {
			return proxy, nil
		}
		if time.Now().After(deadline) || errors.Is(err, context.Canceled) {
			proxy.Stop()
			return nil, proxy.explain(err)
		}
	}
}
