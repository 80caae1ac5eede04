// Jobs measures the job store, in two parts.
//
//	go run -C bench ./jobs -part kills
//	go run -C bench ./jobs -part backlog
//
// The first kills weir at random moments while clients submit jobs, and fails if
// any job that got its 202 is lost. The second times submissions, and then follows
// weir's memory and its scaler through the backlog that they leave. The store is
// in $TMPDIR, which should be on the disk to be measured. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"

	"github.com/weir/weir/bench/internal/rig"
)

func main() {
	serveIfWorker()
	part := flag.String("part", "backlog", "kills or backlog")
	kills := flag.Int("kills", 400, "times to kill weir")
	seed := flag.Uint64("seed", 1, "seed of the moments of the kills, and of the jobs")
	jobs := flag.Int("jobs", 100_000, "jobs in the backlog")
	flag.Parse()
	rig.Main(func(ctx context.Context, dir string) error {
		if *part != "kills" && *part != "backlog" || *kills < 1 || *jobs < 50_000 || flag.NArg() > 0 {
			return errors.New("-part is kills or backlog, -kills at least 1, -jobs at least 50000, and there are no other arguments than flags")
		}
		b, err := newBench(ctx, dir)
		if err != nil {
			return err
		}
		if *part == "backlog" {
			return b.backlog(ctx, *jobs)
		}
		tally, err := b.kills(ctx, *kills, *seed)
		fmt.Print(tally.table())
		return err
	})
}

// A bench runs one weir after another.
type bench struct{ dir, binary string }

func newBench(ctx context.Context, dir string) (bench, error) {
	binary, err := rig.BuildWeir(ctx, dir)
	return bench{dir, binary}, err
}

// command returns a weir that takes every POST as a job, in the store of that name.
func (b bench) command(store string, env ...string) rig.Command {
	return rig.Command{Dir: b.dir, Args: []string{b.binary}, Env: append(env, "WEIR_JOBS_MATCH=POST /", "WEIR_JOBS_DIR="+filepath.Join(b.dir, store))}
}
