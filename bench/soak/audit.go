package main

import (
	"fmt"
	"slices"
)

// maxFaults keeps the report of a broken run readable.
const maxFaults = 20

// A verdict is what the clients' calls and the workers' journal say together.
type verdict struct {
	answered, failed, dropped int
	posts, repeated           int
	peakWorker, peakPool      int
	faults                    []error
}

func (v *verdict) fault(format string, args ...any) {
	if len(v.faults) < maxFaults {
		v.faults = append(v.faults, fmt.Errorf(format, args...))
	}
}

// A history is what the workers recorded of one request.
type history struct {
	begun, ended int
	pid          int // of the last to begin it
}

func audit(calls []call, entries []entry, kills []kill) (v verdict) {
	histories := v.replay(entries, len(calls))
	var failures []int
	for id, c := range calls {
		h := histories[id]
		switch c.outcome {
		case answered:
			if v.answered++; h.ended == 0 {
				v.fault("request %d was answered, but no worker finished it", id)
			}
		case failed:
			v.failed++
			failures = append(failures, id)
		case dropped:
			v.dropped++
		case lost:
			v.fault("request %d did not get exactly one answer: %w", id, c.err)
		}
		if c.post {
			v.posts++
		}
		switch {
		case h.begun > 1 && c.post:
			v.fault("POST %d ran %d times", id, h.begun)
		case h.begun > 1:
			v.repeated++
		}
	}
	v.blame(failures, calls, histories, kills)
	return v
}

// replay follows the journal, and checks the limits at every step.
func (v *verdict) replay(entries []entry, requests int) []history {
	histories := make([]history, requests)
	running, dying := map[int32]int{}, map[int32]bool{}
	total := 0 // leaves out doomed workers, whose slots weir may take back at any moment
	for _, e := range entries {
		h, change := &histories[e.ID], 0
		switch e.Event {
		case born: // perhaps with the id of one that was killed
			running[e.PID], dying[e.PID] = 0, false
		case begun:
			h.begun, h.pid, change = h.begun+1, int(e.PID), 1
		case ended:
			h.ended, change = h.ended+1, -1
		case doomed:
			total -= running[e.PID]
			dying[e.PID] = true
		}
		running[e.PID] += change
		if !dying[e.PID] {
			total += change
		}
		v.peakWorker, v.peakPool = max(v.peakWorker, running[e.PID]), max(v.peakPool, total)
	}
	if v.peakWorker > concurrency {
		v.fault("a worker had %d requests at once", v.peakWorker)
	}
	if v.peakPool > limit {
		v.fault("the workers had %d requests at once", v.peakPool)
	}
	return histories
}

// blame puts each failure down to a kill during its call: of the worker that
// recorded it or, if it was still in a socket's buffer, of any. No kill may
// account for more than a worker's slots.
func (v *verdict) blame(failures []int, calls []call, histories []history, kills []kill) {
	// The recorded ones go first, as they have no choice.
	slices.SortStableFunc(failures, func(a, b int) int { return histories[b].begun - histories[a].begun })
	charged := make([]int, len(kills))
next:
	for _, id := range failures {
		h := histories[id]
		for i, k := range kills {
			if k.span.overlaps(calls[id].span) && (h.begun == 0 || h.pid == k.pid) && charged[i] < concurrency {
				charged[i]++
				continue next
			}
		}
		v.fault("request %d failed, but was not on a killed worker", id)
	}
}
