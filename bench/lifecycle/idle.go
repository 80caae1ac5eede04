package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

// idle measures weir beside many workers, from just after its last request.
// Their memory is limited, so that weir has to watch it.
func (b *bench) idle(ctx context.Context) (rig.Table, error) {
	weir, err := b.start(ctx, b.app(0), fmt.Sprint("WEIR_WORKERS=", b.workers), "WEIR_MAX_MEMORY=1Gi")
	if err != nil {
		return nil, err
	}
	defer weir.Stop()
	if err := weir.AwaitIdle(ctx, b.workers); err != nil {
		return nil, err
	}
	if _, err := get(ctx, weir.Addr); err != nil {
		return nil, err
	}

	before, err := weir.CPU()
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(b.period):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	after, err := weir.CPU()
	if err != nil {
		return nil, err
	}
	memory, err := weir.Memory()
	share := 100 * float64(after-before) / float64(b.period)
	return rig.Table{
		{"idle workers", "weir's CPU, % of a core", "weir's resident memory, MiB"},
		{fmt.Sprint(b.workers), fmt.Sprintf("%.2f", share), fmt.Sprintf("%.1f", float64(memory)/(1<<20))},
	}, err
}
