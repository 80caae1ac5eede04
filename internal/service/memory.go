package service

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	trimEvery = 10 * time.Second
	// mostGarbage is what may pile up between collections, unless that is under leastGarbagePercent of the heap.
	mostGarbage         = 16 << 20
	leastGarbagePercent = 10
)

// trimMemory hands free memory back whenever no request has come for a while,
// until ctx ends. Left alone, Go lets the garbage of scrapes and probes grow to
// 4 MiB, and keeps a burst's memory for minutes: memory that a sidecar takes
// from its app.
func (s *Service) trimMemory(ctx context.Context) {
	var before uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(trimEvery):
		}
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

// limitGarbage sets GOGC anew after every collection, until ctx ends, unless the
// user has set it. Left alone, Go would let full buffers take twice their budget.
func limitGarbage(ctx context.Context, percent int) {
	if ctx.Err() != nil || os.Getenv("GOGC") != "" {
		return
	}
	held := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(held)
	wanted := garbagePercent(held[0].Value.Uint64() + held[1].Value.Uint64())
	if wanted != percent { // setting it stops the world
		debug.SetGCPercent(wanted)
	}
	runtime.AddCleanup(new(*byte), func(percent int) { limitGarbage(ctx, percent) }, wanted)
}

func garbagePercent(held uint64) int {
	return int(max(100*mostGarbage/max(held, mostGarbage), leastGarbagePercent))
}
