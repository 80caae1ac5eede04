// Soak sends requests with unique ids through weir while it kills, pauses,
// reloads and recycles workers and drops clients, all at random.
//
//	go run -C bench ./soak
//
// Then it holds what the clients saw against the workers' own records, and weir's
// resources against those it began with. Any fault fails the run. The seed fixes
// the requests and the order of the blows, but not their timing. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

// The limits that must hold: in each worker, and in all.
const concurrency, limit = 4, 12

const minWorkers, maxWorkers = 4, 6

type options struct {
	requests int
	seed     uint64
	pace     time.Duration
}

func main() {
	serveIfWorker()
	var opts options
	flag.IntVar(&opts.requests, "requests", 1_000_000, "requests to send")
	flag.Uint64Var(&opts.seed, "seed", 1, "seed of the requests and the blows")
	flag.DurationVar(&opts.pace, "pace", 100*time.Millisecond, "mean time between blows")
	flag.Parse()
	rig.Main(func(ctx context.Context, dir string) error {
		if opts.requests < 1 || opts.pace <= 0 || flag.NArg() > 0 {
			return errors.New("-requests and -pace must be above zero, and there are no other arguments than flags")
		}
		r, err := opts.soak(ctx, dir)
		if err != nil {
			return err
		}
		r.print(os.Stdout)
		return errors.Join(r.faults...)
	})
}

// A result is what one soak found.
type result struct {
	verdict
	blows         blows
	exits         map[string]uint64
	before, after resources
	took          time.Duration
}

func (o options) soak(ctx context.Context, dir string) (r result, err error) {
	journal, err := openJournal(filepath.Join(dir, "journal"))
	if err != nil {
		return r, err
	}
	defer journal.Close()
	weir, err := o.start(ctx, dir, journal.Name())
	if err != nil {
		return r, err
	}
	defer weir.Stop()

	// The first requests meet no blows, and fill weir's pools before it is measured.
	warmUp := min(o.requests, 5000)
	calls := make([]call, warmUp+o.requests)
	if err := send(ctx, weir.Addr, o.seed, calls, 0, warmUp); err != nil {
		return r, err
	}
	if r.before, err = measure(ctx, weir); err != nil {
		return r, err
	}

	began := time.Now()
	storm, calm := context.WithCancel(ctx)
	sent := make(chan error, 1)
	go func() {
		defer calm()
		sent <- send(storm, weir.Addr, o.seed, calls, warmUp, len(calls))
	}()
	r.blows, err = strike(storm, weir, journal, o)
	calm()
	if err := errors.Join(err, <-sent); err != nil {
		return r, err
	}
	r.took = time.Since(began)

	if r.after, err = measure(ctx, weir); err != nil {
		return r, err
	}
	pool, err := weir.Pool(ctx)
	if err != nil {
		return r, err
	}
	r.exits = pool.Exits
	entries, err := journal.read()
	r.verdict = audit(calls, entries, r.blows.kills)
	r.faults = append(r.faults, r.after.leaks(r.before)...)
	weir.Stop()
	return r, errors.Join(err, weir.Wait(ctx))
}

func (o options) start(ctx context.Context, dir, journal string) (*rig.Weir, error) {
	binary, err := rig.BuildWeir(ctx, dir)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return rig.StartWeir(ctx, rig.Command{Dir: dir, Args: []string{binary, "--", self, workerArgument, journal}, Env: []string{
		fmt.Sprint("WEIR_CONCURRENCY=", concurrency), fmt.Sprint("WEIR_LIMIT=", limit),
		fmt.Sprint("WEIR_MIN_WORKERS=", minWorkers), fmt.Sprint("WEIR_MAX_WORKERS=", maxWorkers),
		"WEIR_MAX_REQUESTS=1000", "WEIR_IDLE_TIMEOUT=1s",
	}})
}

func (r result) print(out io.Writer) {
	table := rig.Table{{"", "count"}}
	row := func(name string, value int) { table.Add(name, fmt.Sprint(value)) }
	row("requests, the warm-up included", r.answered+r.dropped+r.failed)
	row("of which POSTs", r.posts)
	row("answered by a worker", r.answered)
	row("dropped by their client", r.dropped)
	row("failed", r.failed)
	row("GETs that ran twice", r.repeated)
	row("workers killed", len(r.blows.kills))
	row("workers paused", r.blows.pauses)
	row("reloads begun", r.blows.reloads)
	row("workers replaced by a reload", int(r.exits["reload"]))
	row("workers recycled", int(r.exits["max_requests"]))
	row(fmt.Sprint("most at once in a worker, of ", concurrency), r.peakWorker)
	row(fmt.Sprint("most at once in all, of ", limit), r.peakPool)
	row("faults", len(r.faults))

	held := rig.Table{{"weir's", "goroutines", "spare ones", "descriptors", "processes", "live heap, MiB", "resident, MiB"}}
	held.Add(r.before.row("before")...)
	held.Add(r.after.row("after")...)
	fmt.Fprintf(out, "%s\n%s\nThe storm lasted %s.\n", table, held, r.took.Round(time.Second))
}
