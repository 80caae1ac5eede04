package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
)

const (
	submitters = 64
	smallBody  = 200
	// period is the time over which a rate of ended jobs is taken.
	period = 5 * time.Second
)

func (b bench) backlog(ctx context.Context, jobs int) error {
	syncs, err := b.syncsASecond()
	if err != nil {
		return err
	}
	fmt.Printf("The disk makes %.0f syncs a second.\n\n", syncs)
	table := rig.Table{{"the app", "jobs submitted", "a second", "waiting", "peak resident MiB"}}
	err = b.submit(ctx, &table, "keeps up", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }, jobs/2)
	if err == nil {
		err = b.submit(ctx, &table, "stalls", stall, jobs/10, jobs/2, jobs)
	}
	if err != nil {
		return err
	}
	fmt.Println(table)

	table = rig.Table{{"WEIR_WORKERS", "seconds", "workers", "jobs a second", "waiting", "peak resident MiB"}}
	err = errors.Join(b.work(ctx, &table, "auto", 6), b.work(ctx, &table, fmt.Sprint(2*knee), 2))
	fmt.Printf("The workers share a database that runs %d queries at once.\n\n%s", knee, table)
	return err
}

func stall(_ http.ResponseWriter, r *http.Request) {
	if _, _ = io.Copy(io.Discard, r.Body); r.Method == http.MethodPost {
		<-r.Context().Done()
	}
}

// submit fills a new store, named for the app, and adds a row at each of the totals.
func (b bench) submit(ctx context.Context, table *rig.Table, name string, app http.HandlerFunc, totals ...int) error {
	server := httptest.NewServer(app)
	defer server.Close()
	weir, err := rig.StartWeir(ctx, b.command(name, "WEIR_UPSTREAM="+server.URL, "WEIR_CONCURRENCY=16", "WEIR_DRAIN_TIMEOUT=1ms"))
	if err != nil {
		return err
	}
	defer weir.Stop()
	c, before := newClient(weir.Addr), 0
	for _, total := range totals {
		var left atomic.Int64
		left.Store(int64(total - before))
		began, peak := time.Now(), watchMemory(weir)
		clients, ctx := errgroup.WithContext(ctx)
		for range submitters {
			clients.Go(func() (err error) {
				for body := make([]byte, smallBody); err == nil && left.Add(-1) >= 0; {
					_, err = c.submit(ctx, body)
				}
				return err
			})
		}
		err := clients.Wait()
		rate, memory := float64(total-before)/time.Since(began).Seconds(), peak()
		pool, unread := weir.Pool(context.WithoutCancel(ctx))
		if err := errors.Join(err, unread); err != nil {
			return err
		}
		table.Add(name, fmt.Sprint(total), fmt.Sprintf("%.0f", rate), fmt.Sprint(pool.Jobs.Waiting), memory)
		before = total
	}
	return nil
}

// work has spawned workers work on the backlog, and adds a row for each period.
func (b bench) work(ctx context.Context, table *rig.Table, workers string, periods int) error {
	db := httptest.NewServer(database())
	defer db.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := b.command("stalls", "WEIR_WORKERS="+workers, "WEIR_CONCURRENCY=1")
	if workers == "auto" {
		command = b.command("stalls", "WEIR_MAX_WORKERS=64")
	}
	command.Args = append(command.Args, "--", self, workerArgument, db.URL)
	began := time.Now()
	weir, err := rig.StartWeir(ctx, command)
	if err != nil {
		return err
	}
	defer weir.Stop()
	fmt.Printf("weir checked the store and was listening in %.2f s.\n", time.Since(began).Seconds())
	var before uint64
	for i := range periods {
		began, peak := time.Now(), watchMemory(weir)
		time.Sleep(period)
		memory := peak()
		pool, err := weir.Pool(ctx)
		if err != nil {
			return err
		}
		rate := float64(pool.Jobs.Succeeded-before) / time.Since(began).Seconds()
		table.Add(workers, fmt.Sprint((i+1)*int(period.Seconds())), fmt.Sprint(len(pool.Workers)), fmt.Sprintf("%.0f", rate), fmt.Sprint(pool.Jobs.Waiting), memory)
		before = pool.Jobs.Succeeded
	}
	return nil
}

// watchMemory samples weir's resident memory, mapped files included, until peak is called.
func watchMemory(weir *rig.Weir) (peak func() string) {
	result := make(chan uint64)
	go func() {
		for most := uint64(0); ; {
			now, _ := weir.Memory() // a weir that has gone fails the next request
			most = max(most, now)
			select {
			case result <- most:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() string { return fmt.Sprintf("%.1f", float64(<-result)/(1<<20)) }
}

func (b bench) syncsASecond() (float64, error) {
	file, err := os.CreateTemp(b.dir, "syncs")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	syncs, began := 0.0, time.Now()
	for page := make([]byte, 4096); err == nil && time.Since(began) < time.Second; syncs++ {
		_, err = file.WriteAt(page, 0)
		err = errors.Join(err, file.Sync())
	}
	return syncs / time.Since(began).Seconds(), err
}
