package service

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// mostGarbage is what may pile up between collections, unless that is under leastGarbagePercent of the heap.
	mostGarbage         = 16 << 20
	leastGarbagePercent = 10
)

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
