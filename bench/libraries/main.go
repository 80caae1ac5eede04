// Libraries times package limiter beside other Go libraries that bound concurrency.
//
//	go run -C bench ./libraries
//
// The figure is the wall time of one acquire and its release. The libraries take
// turns, and each figure is the median of the rounds.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
)

// A scene is a number of goroutines that share a number of slots.
type scene struct {
	title             string
	goroutines, slots int
	// yield has each holder give up its core once, so that the others do queue.
	yield bool
}

func scenes() []scene {
	return []scene{
		{"1 goroutine", 1, 1, false},
		{"64 goroutines, 64 slots", 64, 64, false},
		{"64 goroutines, 4 slots", 64, 4, true},
		{"1,000 goroutines, 4 slots", 1000, 4, true},
		{"10,000 goroutines, 4 slots", 10_000, 4, true},
	}
}

func main() {
	rounds := flag.Int("rounds", 5, "turns of each library in each scene")
	length := flag.Duration("turn", 200*time.Millisecond, "length of a turn")
	flag.Parse()
	rig.Main(func(ctx context.Context, _ string) error {
		if *rounds < 1 || *length <= 0 {
			return errors.New("-rounds and -turn must be positive")
		}
		return run(ctx, *rounds, *length)
	})
}

func run(ctx context.Context, rounds int, length time.Duration) error {
	all, heading := libraries(), []string{"ns"}
	for _, l := range all {
		heading = append(heading, l.title)
	}
	table := rig.Table{heading}
	for _, s := range scenes() {
		samples := make([][]time.Duration, len(all))
		for range rounds {
			for i, l := range all {
				each, err := s.play(ctx, l, length)
				if err != nil {
					return fmt.Errorf("%s, %s: %w", s.title, l.title, err)
				}
				samples[i] = append(samples[i], each)
			}
		}
		row := []string{s.title}
		for _, times := range samples {
			row = append(row, fmt.Sprint(rig.Median(times).Nanoseconds()))
		}
		table.Add(row...)
	}
	fmt.Print(table)
	return nil
}

// play returns the time of one use, once all the goroutines are under way.
func (s scene) play(ctx context.Context, l library, length time.Duration) (time.Duration, error) {
	work := func() {}
	if s.yield {
		work = runtime.Gosched
	}
	use, err := l.open(ctx, s.slots)
	if err != nil {
		return 0, err
	}
	const timing, over = 1, 2
	var phase, total atomic.Int64
	var group errgroup.Group
	for range s.goroutines {
		group.Go(func() error {
			// Like a request, each has a context of its own that could end.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for uses := int64(0); ; {
				if err := use(ctx, work); err != nil {
					return err
				}
				switch phase.Load() {
				case timing:
					uses++
				case over:
					total.Add(uses)
					return nil
				}
			}
		})
	}
	time.Sleep(length / 4)
	runtime.GC()
	began := time.Now()
	phase.Store(timing)
	time.Sleep(length)
	phase.Store(over)
	elapsed := time.Since(began)
	if err := group.Wait(); err != nil || total.Load() == 0 {
		return 0, errors.Join(errors.New("the turn broke off"), err)
	}
	return elapsed / time.Duration(total.Load()), nil
}
