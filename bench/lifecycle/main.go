// Lifecycle measures what weir adds to an app's start from zero workers, how soon
// it replaces a crashed worker, and what it costs beside many idle ones.
//
//	go run -C bench ./lifecycle
//
// It needs Linux, with gunicorn on PATH.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

type bench struct {
	rounds, workers int
	period          time.Duration

	dir, weir, self string
}

func main() {
	serveIfWorker()
	var b bench
	flag.IntVar(&b.rounds, "rounds", 21, "starts of each app, and crashes")
	flag.IntVar(&b.workers, "workers", 200, "idle workers")
	flag.DurationVar(&b.period, "period", 30*time.Second, "time for which the idle cost is measured")
	flag.Parse()
	rig.Main(b.run)
}

func (b *bench) run(ctx context.Context, dir string) (err error) {
	if b.rounds < 1 || b.workers < 1 || b.period <= 0 || flag.NArg() > 0 {
		return errors.New("-rounds, -workers and -period must be above zero, and there are no other arguments than flags")
	}
	b.dir = dir
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	if b.weir, err = rig.BuildWeir(ctx, dir); err != nil {
		return err
	}
	for _, part := range []func(context.Context) (rig.Table, error){b.wake, b.crash, b.idle} {
		table, err := part(ctx)
		if err != nil {
			return err
		}
		fmt.Println(table)
	}
	return nil
}

// app returns the command of a small Go server that takes delay longer to start.
func (b *bench) app(delay time.Duration) []string {
	return []string{b.self, workerArgument, "127.0.0.1:{port}", delay.String()}
}

func (b *bench) start(ctx context.Context, command []string, env ...string) (*rig.Weir, error) {
	return rig.StartWeir(ctx, rig.Command{Dir: b.dir, Args: slices.Concat([]string{b.weir, "--"}, command), Env: env})
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1000) }
