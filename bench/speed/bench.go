package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	proxyCore, loadCore = "0", "1"
	// patience bounds the wait for any one answer.
	patience = 20 * time.Second
)

// A bench is what stays the same from one path to the next.
type bench struct {
	options  options
	dir      string
	peers    []peer
	programs map[string]string // by peer, those that were built
	backend  *server
	staller  *staller
}

// A sample is the figures of one turn.
type sample struct{ microseconds, perSecond, mebibytes float64 }

func newBench(ctx context.Context, dir string, opts options, peers []peer) (_ *bench, err error) {
	b := &bench{options: opts, dir: dir, peers: peers, programs: map[string]string{"weir": opts.weir}}
	for _, p := range peers {
		if p.build != nil && b.programs[p.name] == "" {
			if b.programs[p.name], err = p.build(ctx, dir); err != nil {
				return nil, err
			}
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "large"), largeAnswer(), 0o600); err != nil {
		return nil, err
	}
	if b.backend, err = (peer{name: "backend", command: nginxCommand}).start(ctx, site{Dir: dir}, loadCore); err != nil {
		return nil, err
	}
	b.staller = newStaller()
	return b, nil
}

func (b *bench) close() {
	b.backend.Stop()
	b.staller.Close()
}

// compare starts the peers afresh and has them take turns on one path. It
// returns each peer's samples.
func (b *bench) compare(ctx context.Context, path path) ([][]sample, error) {
	servers := make([]*server, len(b.peers))
	for i, p := range b.peers {
		if path.refused && p.noLimits {
			continue
		}
		s := site{Program: b.programs[p.name], Dir: b.dir, Backend: b.backend.Listen, Refuse: path.refused}
		if path.refused {
			s.Backend = b.staller.Listener.Addr().String()
		}
		var err error
		if servers[i], err = p.start(ctx, s, proxyCore); err != nil {
			return nil, fmt.Errorf("%s: %w", p.title, err)
		}
		defer servers[i].Stop()
	}
	// Traefik listens before it has loaded its routes.
	time.Sleep(time.Second)

	samples := make([][]sample, len(b.peers))
	seconds := 1 // round 0 is a warm-up
	for round := range b.options.rounds + 1 {
		for turn := range servers {
			i := (round + turn) % len(servers) // nobody is always first
			if servers[i] == nil {
				continue
			}
			s, err := b.turn(ctx, path, servers[i], seconds)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w\n%.2000s", path.title, b.peers[i].title, err, servers[i].Output())
			}
			if round > 0 {
				samples[i] = append(samples[i], s)
				fmt.Fprintf(os.Stderr, "%s, round %d: %-12s %7.2f µs %7.0f/s %6.1f MiB\n",
					path.name, round, b.peers[i].title, s.microseconds, s.perSecond, s.mebibytes)
			}
		}
		seconds = b.options.seconds
	}
	return samples, nil
}

func (b *bench) turn(ctx context.Context, path path, proxy *server, seconds int) (s sample, err error) {
	if path.refused {
		release, err := b.staller.occupy(ctx, proxy.Listen)
		if err != nil {
			return s, err
		}
		defer release()
	}
	if err := path.check(ctx, proxy.Listen); err != nil {
		return s, err
	}
	if !path.idle {
		if s, err = load(ctx, path, proxy, seconds); err != nil {
			return s, err
		}
	}
	memory, err := proxy.Memory()
	s.mebibytes = float64(memory) / (1 << 20)
	return s, err
}

// load runs wrk against the proxy.
func load(ctx context.Context, path path, proxy *server, seconds int) (sample, error) {
	before, err := proxy.CPU()
	if err != nil {
		return sample{}, err
	}
	report, err := wrk(ctx, path, proxy.site, seconds)
	if err != nil {
		return sample{}, err
	}
	after, err := proxy.CPU()
	if err != nil {
		return sample{}, err
	}
	return sample{
		microseconds: float64((after - before).Microseconds()) / float64(report.Requests),
		perSecond:    float64(report.Requests) * 1e6 / float64(report.Microseconds),
	}, report.check(path)
}
