package worker

import (
	"sync/atomic"
	"time"
)

const (
	// The pause between measurements grows with their cost, which so stays a
	// fraction of a percent of one core.
	minMeasurePause = 500 * time.Millisecond
	pausePerProcess = 25 * time.Millisecond
	pausePerMiB     = time.Millisecond
	// quietMeasurePause is the least while a pool has no work and does not change.
	quietMeasurePause = 10 * time.Second
)

// memory is what is known of the workers' size and of the room for them.
type memory struct {
	ledger  *Ledger
	measure chan struct{} // asks for a measurement now
	changed atomic.Bool   // a worker has come or gone since the last

	// The pool's goroutine owns the rest.
	measured bool
	each     uint64 // the mean size of a worker; zero until one was measured
	fits     int    // how many there is room for in all; zero until measured
	warned   bool   // that MaxMemory is too small
	limiting bool   // it has been said that no more fit
}

func (m *memory) joined() {
	if m.changed.Store(true); m.each == 0 {
		nudge(m.measure)
	}
}

func (m *memory) left(held uint64) {
	m.changed.Store(true)
	m.ledger.credit(held)
}

// measure reads the workers' memory and the container's, over and over, from
// when the first is ready.
func (p *Pool) measure() {
	var (
		again    <-chan time.Time
		pause    time.Duration
		last     time.Time
		arrivals uint64
	)
	for ; ; again = time.After(pause) {
		select {
		case <-p.memory.measure:
		case <-again:
			// Background workers are at work for all that we know.
			stats := p.limiter.Stats()
			active := p.memory.changed.Swap(false) || stats.Arrivals != arrivals || stats.Leases > 0 || p.opts.Kind == Background
			if arrivals = stats.Arrivals; !active && time.Since(last) < quietMeasurePause {
				continue
			}
		case <-p.ctx.Done():
			return
		}
		last = time.Now()
		usage := p.memory.ledger.measure(p.limits)
		p.do(func() {
			p.memory.measured = true
			if p.runner != nil {
				p.weighRuns(usage.Memory)
			} else {
				p.weighWorkers(usage.Memory, last)
			}
		})
		pause = max(minMeasurePause, time.Duration(usage.Processes)*pausePerProcess+time.Duration(usage.Scanned>>20)*pausePerMiB)
	}
}

// weighWorkers records each worker's memory, and the mean of those that were
// ready when it was measured.
func (p *Pool) weighWorkers(sizes map[int]uint64, measuredAt time.Time) {
	var sum, count uint64
	for _, w := range p.those(func(w *Worker) bool { return w.group != nil }) {
		before := w.memory
		if w.memory = sizes[w.group.PID]; w.state == Ready && w.memory > 0 && w.since.Before(measuredAt) {
			sum, count = sum+w.memory, count+1
		}
		p.police(w, before)
	}
	if count > 0 {
		p.memory.each = sum / count
	}
}

// police kills a worker that is still growing at twice the limit: waiting for
// its requests would put the container at risk.
func (p *Pool) police(w *Worker, before uint64) {
	switch limit := p.opts.MaxMemory; {
	case limit == 0 || w.memory <= limit || w.resource == nil || w.killed:
	case before > limit && w.memory >= 2*limit && w.memory > before+limit/20: // PSS drifts as others come and go
		w.log.Warn("worker is still growing at twice WEIR_MAX_MEMORY, and is killed", "memory", w.memory)
		if w.inService() && !w.worked() {
			p.crashes.note(w) // the next may well do the same
		}
		p.retire(w, MaxMemory)
		p.kill(w)
	case !w.worked() && !p.memory.warned:
		p.memory.warned = true
		w.log.Warn("worker is over WEIR_MAX_MEMORY from its start: raise it", "memory", w.memory)
	}
}

// weighRuns records the size of an Exec command's runs. A measurement catches
// them at any stage, so a smaller mean is believed only slowly.
func (p *Pool) weighRuns(sizes map[int]uint64) {
	var held, count uint64
	for _, pid := range p.runner.pids() {
		held, count = held+sizes[pid], count+1
	}
	slots := p.slots()
	if count > 0 {
		p.memory.each = max(held/count, p.memory.each*9/10)
	}
	p.fit(int(count), held)
	for _, w := range p.those(in(Ready)) {
		if w.memory = held; p.slots() != slots {
			p.route(w)
		}
	}
}

// fitWorkers brings fits up to date with the workers, and with other pools'.
func (p *Pool) fitWorkers() {
	var held uint64
	for _, w := range p.workers {
		held += w.memory
	}
	if p.memory.measured {
		p.fit(len(p.workers), held)
	}
}

func (p *Pool) fit(count int, held uint64) {
	m := &p.memory
	m.fits = m.ledger.fit(p, count, held, m.each)
	// The figure wavers, so this is said once and only when it matters.
	if !m.limiting && m.fits < p.maxWorkers && m.fits <= count {
		m.limiting = true
		p.log.Info("no more workers fit in memory", "fit", m.fits, "memory_each", m.each)
	}
}

// ceiling is the most workers that the pool could grow to now.
func (p *Pool) ceiling() int {
	if p.memory.each == 0 {
		return p.maxWorkers
	}
	return min(p.maxWorkers, max(p.memory.fits, p.opts.MinWorkers, 1))
}
