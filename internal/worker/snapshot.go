package worker

import (
	"maps"
	"time"

	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// A Snapshot is a pool at one moment.
type Snapshot struct {
	// Spawned tells workers that the pool runs from those that it addresses.
	Spawned bool
	// Background workers take no requests, so their limit is zero.
	Background bool
	// Workers is oldest first.
	Workers []Info
	// Target is the count to run, and Ceiling the most that may run and that fit
	// now. For addressed workers both are how many are listed.
	Target, Ceiling int
	// Exits counts the workers that have left. It must not be changed.
	Exits   map[Reason]uint64
	Limiter limiter.Stats
	Scaler  scaler.Snapshot
}

// Info describes one worker.
type Info struct {
	// PID is a spawned worker's, and Address an addressed one's.
	PID     int
	Address string
	State   State
	// Leases are its requests now.
	Leases int
	// Memory is the PSS of a spawned worker's processes as last measured, in bytes.
	Memory uint64
}

// A view is what the pool's goroutine last published, so that no reader waits for it.
type view struct {
	workers  []sighting
	exits    map[Reason]uint64
	fleet    scaler.Fleet
	target   int
	starting int // replacements too, which fleet leaves out
	ready    bool
}

type sighting struct {
	Info
	resource *limiter.Resource[*Worker]
}

// Ready reports whether the pool has had its minimum of workers, and can serve
// now or soon. It stays ready while it is overloaded, recycling or asleep.
func (p *Pool) Ready() bool { return p.view.Load().ready }

// Snapshot describes the pool. It does no I/O, and does not wait for Run.
func (p *Pool) Snapshot() Snapshot {
	v := p.view.Load()
	s := Snapshot{
		Spawned: p.opts.spawned(),
		Workers: make([]Info, len(v.workers)),
		Target:  v.target,
		Ceiling: v.fleet.Ceiling,
		Exits:   v.exits,
		Limiter: p.limiter.Stats(),
		Scaler:  p.scaler.Snapshot(),
	}
	if s.Background = p.opts.Kind == Background; s.Background {
		s.Limiter.Limit = 0
	}
	for i, w := range v.workers {
		if w.resource != nil {
			w.Leases = w.resource.Stats().Leases
		}
		s.Workers[i] = w.Info
	}
	return s
}

func (p *Pool) publish() {
	v := &view{
		workers: make([]sighting, 0, len(p.workers)),
		exits:   maps.Clone(p.exits),
		fleet:   scaler.Fleet{Ceiling: p.ceiling(), Startup: p.startup},
		target:  p.target,
	}
	for _, w := range p.workers {
		info := Info{State: w.state, Memory: w.memory}
		if w.state == Ready && w.conduct.aside {
			info.State = SetAside
		}
		if w.group != nil {
			info.PID = w.group.PID
		} else {
			info.Address = w.at.String()
		}
		v.workers = append(v.workers, sighting{info, w.resource})
		switch {
		case w.state == Starting:
			if v.starting++; w.counts() {
				v.fleet.Starting++
			}
		case w.inService():
			v.fleet.Ready++
		}
	}
	if !p.opts.spawned() {
		v.target = v.fleet.Ready + v.fleet.Starting
		v.fleet.Ceiling = v.target
	}
	if !p.wasReady && !p.stopping && v.fleet.Ready >= p.minimum() {
		p.wasReady = true
		p.log.Info("pool is ready", "workers", v.fleet.Ready)
	}
	v.ready = p.wasReady && !p.stopping && p.canServe()
	p.view.Store(v)
}

// minimum is how many workers the pool needs to be ready for the first time.
func (p *Pool) minimum() int {
	if p.opts.spawned() {
		return p.opts.MinWorkers
	}
	return 1
}

// canServe reports whether a worker is up or, short of a crash, will be. One
// that is down with requests running may only be too busy to accept.
func (p *Pool) canServe() bool {
	if p.opts.spawned() {
		return p.has(in(Ready, Down)) || !p.crashes.unresolved || p.target == 0
	}
	for _, w := range p.those(in(Down)) {
		if leases, _ := w.usage(); leases > 0 {
			p.due(time.Now().Add(maxProbePause))
			return true
		}
	}
	return p.has(in(Ready))
}
