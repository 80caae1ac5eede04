package service

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/weir/weir/internal/pause"
)

const trimEvery = 10 * time.Second

// trimMemory hands free memory back whenever no request has come for a while,
// until ctx ends. Left alone, Go lets the garbage of scrapes and probes grow to
// 4 MiB, and keeps a burst's memory for minutes: memory that a sidecar takes
// from its app.
func (s *Service) trimMemory(ctx context.Context) {
	var before uint64
	for pause.For(ctx, trimEvery) {
		var arrivals uint64
		for _, pool := range s.pools {
			arrivals += pool.Limiter().Stats().Arrivals
		}
		if arrivals == before {
			debug.FreeOSMemory()
		}
		before = arrivals
	}
}
