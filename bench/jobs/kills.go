package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
)

const (
	killClients = 8
	longestLife = 100 * time.Millisecond
	// A start takes some milliseconds, so these kills fall on the making and the checking of the store.
	shortestLife = 15 * time.Millisecond
	largeBody    = 40_000 // has a file of its own
)

// A tally is what the kills came to.
type tally struct{ kills, early, accepted, lost, stored, runs int }

func (t tally) table() rig.Table {
	return rig.Table{
		{"kills", "of which while starting", "jobs that got a 202", "lost", "stored, with or without a 202", "runs"},
		{fmt.Sprint(t.kills), fmt.Sprint(t.early), fmt.Sprint(t.accepted), fmt.Sprint(t.lost), fmt.Sprint(t.stored), fmt.Sprint(t.runs)},
	}
}

// promises maps the location of each job that got a 202 to the seed of its body.
type promises struct {
	mu    sync.Mutex
	seeds map[string]uint64
}

// bodyOf makes one body in ten large.
func bodyOf(seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	body := make([]byte, random.IntN(1000))
	if seed%10 == 0 {
		body = make([]byte, largeBody)
	}
	for i := range body {
		body[i] = byte(random.Uint32())
	}
	return body
}

func (b bench) kills(ctx context.Context, kills int, seed uint64) (t tally, err error) {
	var runs atomic.Int64
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			runs.Add(1)
			_, _ = w.Write(body)
		}
	}))
	defer echo.Close()
	command := b.command("killed", "WEIR_UPSTREAM="+echo.URL)
	random, made := rand.New(rand.NewPCG(seed, 0)), promises{seeds: map[string]uint64{}}
	for ; t.kills < kills && err == nil; t.kills++ {
		if t.kills%5 == 0 {
			t.early++
			err = killStarting(ctx, command, time.Duration(random.Int64N(int64(shortestLife))))
		} else {
			err = killServing(ctx, command, random, &made)
		}
	}
	if err == nil {
		err = audit(ctx, command, made.seeds, &t)
	}
	t.accepted, t.runs = len(made.seeds), int(runs.Load())
	return t, err
}

func killStarting(ctx context.Context, command rig.Command, life time.Duration) error {
	command.Env = append([]string{"WEIR_LISTEN=127.0.0.1:0", "WEIR_ADMIN_LISTEN=127.0.0.1:0"}, command.Env...)
	weir, err := rig.Start(ctx, command)
	if err != nil {
		return err
	}
	return kill(ctx, weir, life)
}

func killServing(ctx context.Context, command rig.Command, random *rand.Rand, made *promises) error {
	weir, err := rig.StartWeir(ctx, command)
	if err != nil {
		return err
	}
	c := newClient(weir.Addr)
	defer c.CloseIdleConnections()
	var clients errgroup.Group
	for range killClients {
		seed := random.Uint64()
		clients.Go(func() error {
			for ; ; seed++ {
				location, err := c.submit(ctx, bodyOf(seed))
				if errors.Is(err, errRefused) {
					return err
				} else if err != nil {
					return nil //nolint:nilerr // weir has been killed
				}
				made.mu.Lock()
				made.seeds[location] = seed
				made.mu.Unlock()
			}
		})
	}
	return errors.Join(kill(ctx, weir.Process, time.Duration(random.Int64N(int64(longestLife)))), clients.Wait())
}

// kill fails if weir has ended by itself, as it does on a store that is damaged.
func kill(ctx context.Context, weir *rig.Process, after time.Duration) error {
	time.Sleep(after)
	_ = syscall.Kill(weir.Pid, syscall.SIGKILL) // Wait tells if it had gone
	if err := weir.Wait(ctx); fmt.Sprint(err) != "signal: killed" {
		return fmt.Errorf("weir was not killed: %w\n%s", err, weir.Output())
	}
	return nil
}

// audit lets a last weir finish the jobs, and compares each answer with its request.
func audit(ctx context.Context, command rig.Command, seeds map[string]uint64, t *tally) error {
	weir, err := rig.StartWeir(ctx, command)
	if err != nil {
		return err
	}
	defer weir.Stop()
	if err := awaitNoJobs(ctx, weir); err != nil {
		return err
	}
	c := newClient(weir.Addr)
	defer c.CloseIdleConnections()
	for location, seed := range seeds {
		status, _, text, err := c.call(ctx, http.MethodGet, location, "", nil)
		if err != nil {
			return err
		}
		if status != http.StatusOK || text != string(bodyOf(seed)) {
			t.lost++
		}
	}
	pool, err := weir.Pool(ctx)
	if t.stored = pool.Jobs.Kept; t.lost > 0 {
		return fmt.Errorf("%d jobs were lost", t.lost)
	}
	return err
}

func awaitNoJobs(ctx context.Context, weir *rig.Weir) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		if pool, err := weir.Pool(ctx); err != nil || pool.Jobs.Waiting+pool.Jobs.Running == 0 {
			return err
		}
	}
}
