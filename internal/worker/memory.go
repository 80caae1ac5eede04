package worker

import (
	"math"
	"time"

	"github.com/weir/weir/internal/process"
)

// The pause between measurements grows with their cost, which so stays a
// fraction of a percent of one core.
const (
	minMeasurePause = 500 * time.Millisecond
	pausePerProcess = 25 * time.Millisecond
	pausePerMiB     = time.Millisecond
)

// memory is what is known of the workers' size and of the room for them.
type memory struct {
	measure  chan struct{} // asks for a measurement now
	measured bool
	each     uint64 // the mean size of a ready worker; zero until one was measured
	fits     int    // how many workers there is room for in all; zero until measured
	warned   bool   // that MaxMemory is too small
	limiting bool   // fits is under the maximum count
}

// measure reads the workers' memory and the container's, over and over.
func (p *Pool) measure() {
	var census process.Census
	for pause := time.Duration(math.MaxInt64); ; {
		select {
		case <-p.memory.measure:
		case <-time.After(pause):
		case <-p.ctx.Done():
			return
		}
		began := time.Now()
		usage := census.Take()
		spare, known := p.limits.Spare()
		p.do(func() {
			p.weigh(usage.Memory)
			p.fit(spare, known, began)
		})
		pause = max(minMeasurePause, time.Duration(usage.Processes)*pausePerProcess+time.Duration(usage.Scanned>>20)*pausePerMiB)
	}
}

// weigh records each worker's memory, and kills one that is still growing at
// twice the limit: waiting for its requests would put the container at risk.
func (p *Pool) weigh(sizes map[int]uint64) {
	limit := p.opts.MaxMemory
	for _, w := range p.those(func(w *Worker) bool { return w.group != nil }) {
		before := w.memory
		w.memory = sizes[w.group.PID]
		switch {
		case limit == 0 || w.memory <= limit || w.resource == nil || w.killed:
		case w.requests.Load() == 0:
			if !p.memory.warned {
				p.memory.warned = true
				w.log.Warn("worker is over WEIR_MAX_MEMORY before its first request: raise it", "memory", w.memory)
			}
		case before > limit && w.memory >= 2*limit && w.memory > before+limit/20: // PSS drifts as others come and go
			w.log.Warn("worker is still growing at twice WEIR_MAX_MEMORY, and is killed", "memory", w.memory)
			p.retire(w, MaxMemory)
			p.kill(w)
		}
	}
}

// fit works out how many workers of the usual size would fit in what they hold
// now and what is spare.
func (p *Pool) fit(spare int64, known bool, measuredAt time.Time) {
	m := &p.memory
	var all, grown, count uint64
	for _, w := range p.workers {
		all += w.memory
		if w.state == Ready && w.memory > 0 && w.since.Before(measuredAt) {
			grown += w.memory
			count++
		}
	}
	if count > 0 {
		m.each = grown / count
	}
	m.measured, m.fits = true, math.MaxInt
	if known && m.each > 0 {
		m.fits = int(max(0, spare+int64(all)) / int64(m.each))
	}
	// The figure wavers, so this is said once and only when it matters.
	if !m.limiting && m.fits < p.maxWorkers && m.fits <= len(p.workers) {
		m.limiting = true
		p.log.Info("no more workers fit in memory", "fit", m.fits, "memory_each", m.each)
	}
}

// ceiling is the most workers that the pool could grow to now.
func (p *Pool) ceiling() int {
	if !p.memory.measured {
		return p.maxWorkers
	}
	return min(p.maxWorkers, max(p.memory.fits, p.opts.MinWorkers, 1))
}
