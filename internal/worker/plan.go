package worker

import (
	"cmp"
	"slices"
	"time"
)

// plan takes every step that is due. It may be called at any time, and again.
func (p *Pool) plan() {
	p.judge()
	if !p.opts.spawned() {
		return
	}
	p.fitWorkers()
	if !p.stopping {
		p.target = p.scaler.Snapshot().Target
		p.shrink()
		p.retireIdle()
		p.grow()
	}
	if !p.stopping { // as grow may have found that the command does not start
		p.replace()
		p.checkReload()
	}
	p.hurry()
}

// shrink retires the workers over the target: those that have not started, then
// those that are of least use, then the least used.
func (p *Pool) shrink() {
	workers := p.those((*Worker).counts)
	surplus := len(workers) - p.target
	if surplus <= 0 {
		return
	}
	type worth struct {
		rank, leases int
		unused       time.Duration
	}
	worths := map[*Worker]worth{}
	for _, w := range workers {
		v := worth{rank: 2}
		if w.state == Starting {
			v.rank = 0
		} else if w.state == Down || w.conduct.resting() || w.reason != "" {
			v.rank = 1
		}
		v.leases, v.unused = w.usage()
		worths[w] = v
	}
	slices.SortFunc(workers, func(x, y *Worker) int {
		a, b := worths[x], worths[y]
		return cmp.Or(a.rank-b.rank, a.leases-b.leases, cmp.Compare(b.unused, a.unused), y.born.Compare(x.born))
	})
	for _, w := range workers[:surplus] {
		p.dismiss(w, ScaledDown)
	}
}

// retireIdle stops unused workers above the minimum, and has the target follow.
func (p *Pool) retireIdle() {
	workers := p.those(in(Ready))
	retired := 0
	for _, w := range workers {
		if len(workers)-retired <= p.opts.MinWorkers {
			break
		}
		if _, unused := w.usage(); p.expired(time.Now().Add(-unused), p.opts.IdleTimeout) {
			p.dismiss(w, Idle)
			retired++
		}
	}
	if retired > 0 {
		p.publish()
		p.scaler.Retired(retired)
		p.target = p.scaler.Snapshot().Target
	}
}

// dismiss retires a worker whose place is not to be filled.
func (p *Pool) dismiss(w *Worker, reason Reason) {
	if w.successor != nil {
		p.retire(w.successor, reason)
	}
	p.retire(w, reason)
}

// grow launches one worker, and comes back for more after whatever else waits.
func (p *Pool) grow() {
	heir := slices.IndexFunc(p.workers, func(w *Worker) bool { return w.group == nil && w.predecessor.state == stopped })
	switch {
	case heir >= 0:
		p.launch(p.workers[heir])
	case p.short() && p.mayGrow() && p.mayRetry():
		p.launch(p.add())
	default:
		return
	}
	p.wake()
}

func (p *Pool) short() bool { return len(p.those((*Worker).counts)) < p.target }

// room reports whether one more process can run beside all the others, draining
// ones included. An {index} often stands for a device, which two cannot share.
func (p *Pool) room() bool {
	return len(p.workers) < p.memory.fits && (!p.launcher.uses(indexMark) || len(p.workers) < p.target)
}

// mayGrow is room, except that the minimum is kept even if it does not seem to fit.
func (p *Pool) mayGrow() bool { return p.room() || len(p.workers) < max(p.opts.MinWorkers, 1) }

// mayRetry holds starts back after a crash. A command that has failed and has
// never been ready is not tried again, unless a start still under way succeeds.
func (p *Pool) mayRetry() bool {
	if p.startup == 0 && p.crashes.unresolved {
		return !p.has(in(Starting)) // the others only lost their ports
	}
	return p.due(p.crashes.retryAt())
}

// replace begins to replace a worker that is due for it. The new one starts
// beside the old one if there is room, and else once that has gone.
func (p *Pool) replace() {
	var old *Worker
	for _, w := range p.those(in(Ready)) {
		if w.reason = cmp.Or(w.reason, p.wear(w)); w.reason != "" && w.successor == nil && old == nil {
			old = w
		}
	}
	if old == nil || !p.memory.measured || !p.mayRetry() {
		return
	}
	// Recycling a quarter at once keeps up with heavy traffic. A reload goes one
	// by one, to stop at the first failure.
	atOnce := max(1, p.target/4)
	if old.reason == Reloaded {
		atOnce = 1
	}
	underWay := len(p.those(func(w *Worker) bool { return w.predecessor != nil }))
	beside := p.room()
	if underWay >= atOnce || !beside && p.has(in(Starting, Draining)) {
		return
	}

	old.log.Info("replacing a worker", "reason", old.reason, "requests", old.requests.Load(),
		"age", time.Since(old.born).Round(time.Second).String(), "memory", old.memory)
	heir := p.add()
	heir.predecessor, old.successor = old, heir
	if beside {
		p.launch(heir)
	} else {
		_, heir.unusedBefore = old.usage()
		p.retire(old, old.reason)
	}
	p.wake()
}

// hurry moves on the draining workers whose time is up. A sound one that is in
// nobody's way may take as long as its requests do.
func (p *Pool) hurry() {
	wanted := p.short() && !p.mayGrow() || !p.room() && p.has(func(w *Worker) bool { return w.inService() && w.reason != "" })
	for _, w := range p.those(in(Draining)) {
		pressed := wanted || w.successor != nil && w.successor.group == nil || w.reason == Hung || w.reason == Abandoned
		switch {
		case w.killed:
		case !w.signalled.IsZero():
			if p.due(w.signalled.Add(p.opts.StopTimeout)) {
				w.log.Warn("worker did not stop in time, and is killed", "timeout", p.opts.StopTimeout.String())
				p.kill(w)
			}
		case pressed && p.expired(w.since, p.opts.DrainTimeout):
			w.log.Warn("worker's last requests did not end in time, and are cut", "timeout", p.opts.DrainTimeout.String())
			p.stop(w)
			p.wake()
		}
	}
}
