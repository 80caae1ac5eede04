package main

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

// crash kills the only worker of a new weir, and times its replacement.
func (b *bench) crash(ctx context.Context) (rig.Table, error) {
	var started, answered []time.Duration
	for range b.rounds {
		toStart, toAnswer, err := b.crashOnce(ctx)
		if err != nil {
			return nil, err
		}
		started, answered = append(started, toStart), append(answered, toAnswer)
	}
	return rig.Table{
		{"from a worker's SIGKILL, ms", "median", "worst"},
		{"to the start of its replacement's main", ms(rig.Median(started)), ms(slices.Max(started))},
		{"to the replacement's first answer", ms(rig.Median(answered)), ms(slices.Max(answered))},
	}, nil
}

func (b *bench) crashOnce(ctx context.Context) (toStart, toAnswer time.Duration, err error) {
	weir, err := b.start(ctx, b.app(0))
	if err != nil {
		return 0, 0, err
	}
	defer weir.Stop()
	pid, _, err := identify(ctx, weir.Addr)
	if err != nil {
		return 0, 0, err
	}
	killed := time.Now()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		return 0, 0, err
	}
	for syscall.Kill(pid, 0) == nil { // so that no request finds it still running
		time.Sleep(time.Millisecond)
	}
	_, began, err := identify(ctx, weir.Addr)
	return began.Sub(killed), time.Since(killed), err
}
