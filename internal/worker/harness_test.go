package worker

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/process"
	"github.com/weir/weir/internal/weirtest"
	"github.com/weir/weir/limiter"
)

// These tests stand in for the proxy: they take leases and report on workers
// themselves. Those in e2e send requests through the binary.

var reaper = process.NewReaper()

func TestMain(m *testing.M) {
	go reaper.Run(context.Background())
	weirtest.Main(m)
}

type testPool struct {
	*Pool
	t *testing.T

	mu     sync.Mutex
	logged bytes.Buffer
}

// startPool runs a pool, which is killed when the test ends.
func startPool(t *testing.T, opts Options) *testPool {
	t.Helper()
	p := &testPool{t: t}
	opts.Reaper, opts.StopTimeout = reaper, weirtest.Patience
	p.Pool = NewPool(opts, slog.New(slog.NewTextHandler(p, nil)))
	ended := make(chan error)
	go func() { ended <- p.Run(context.Background()) }()
	t.Cleanup(func() {
		p.Kill()
		require.NoError(t, <-ended)
		if t.Failed() {
			t.Log(p.logged.String())
		}
	})
	return p
}

func (p *testPool) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logged.Write(line)
}

// said counts how often the log has text.
func (p *testPool) said(text string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Count(p.logged.String(), text)
}

func (p *testPool) lease() limiter.Lease[*Worker] {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), weirtest.Patience)
	defer cancel()
	lease, err := p.Limiter().Acquire(ctx)
	require.NoError(p.t, err)
	return lease
}

// get sends a request straight to w.
func (p *testPool) get(w *Worker, path string) {
	p.t.Helper()
	require.NoError(p.t, weirtest.Fetch(http.MethodGet, "http://"+w.at.Address+path, nil).Err)
}

// count returns how many workers are in a state.
func (p *testPool) count(state State) (n int) {
	for _, w := range p.Snapshot().Workers {
		if w.State == state {
			n++
		}
	}
	return n
}

func (p *testPool) await(what string, done func(Snapshot) bool) {
	p.t.Helper()
	weirtest.Await(p.t, what, func() bool { return done(p.Snapshot()) })
}

// awaitOnly waits until the pool has n workers, all ready.
func (p *testPool) awaitOnly(n int) {
	p.t.Helper()
	p.await("the workers to be ready", func(s Snapshot) bool { return len(s.Workers) == n && p.count(Ready) == n })
}

// offer keeps clients at work that takes 20 ms, until stop is called.
func (p *testPool) offer(clients int) (stop func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var wg sync.WaitGroup
	for range clients {
		wg.Go(func() {
			for ctx.Err() == nil {
				lease, _ := p.Limiter().Acquire(ctx)
				time.Sleep(20 * time.Millisecond)
				lease.Release()
			}
		})
	}
	return func() { cancel(); wg.Wait() }
}
