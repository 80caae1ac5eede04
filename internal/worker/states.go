package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/weir/weir/limiter"
)

// This file has every transition of a worker. All run on the pool's goroutine.
//
//	starting ──▶ ready ◀──▶ down
//	    │          │          │
//	    └──────────┼──────────┘
//	               ▼
//	           draining ──▶ stopped
//
// Draining has three steps: wait for the last lease, signal, and kill if need be.

// add makes a starting worker, which has yet to be launched or addressed.
func (p *Pool) add() *Worker {
	now := time.Now()
	w := &Worker{pool: p, log: p.log, born: now, state: Starting, since: now, stopWatch: func() {}}
	p.workers = append(p.workers, w)
	return w
}

// enter changes w's state, and ends the probing that belonged to the last one.
func (p *Pool) enter(w *Worker, state State) {
	w.stopWatch()
	w.state, w.since = state, time.Now()
}

// watch runs f in the background for as long as w stays in its state, and has
// the pool's goroutine act on its result.
func (p *Pool) watch(w *Worker, f func(context.Context) error, act func(error)) {
	ctx, cancel := context.WithCancel(p.ctx)
	w.stopWatch = cancel
	p.helpers.Go(func() {
		err := f(ctx)
		p.do(func() {
			if ctx.Err() == nil {
				act(err)
			}
		})
	})
}

// launch gives a starting worker its process.
func (p *Pool) launch(w *Worker) {
	w.born, w.allowance = time.Now(), p.opts.allowance()
	if err := p.launcher.launch(w, p.workers); err != nil {
		p.failedToStart(w, err)
		return
	}
	w.log = p.log.With("pid", w.group.PID)
	w.log.Debug("worker is starting", "index", w.index, "address", w.at.String())
	p.helpers.Go(func() {
		<-w.group.Exited()
		taken := w.requests.Load() == 0 && w.lostPort()
		p.do(func() { p.exited(w, taken) })
		<-w.group.Gone()
		p.do(func() { p.forget(w) })
	})
	p.open(w)
}

// open begins to probe a starting worker that has its address.
func (p *Pool) open(w *Worker) {
	w.conns = newConns(w.at, &p.opts)
	p.watch(w, w.awaitStart, func(err error) {
		if err != nil {
			p.failedToStart(w, err)
		} else {
			p.started(w)
		}
	})
}

// addRunner makes the one worker of an Exec pool, which is always ready.
func (p *Pool) addRunner() {
	w := p.add()
	p.runner = &runner{opts: &p.opts, running: map[int]bool{}}
	w.runner, w.at.Address = p.runner, "exec"
	p.started(w)
}

// started puts w in the limiter, and lets the worker that it replaces go.
func (p *Pool) started(w *Worker) {
	w.resource = p.limiter.Add(w, p.slots())
	p.serve(w)
	p.startup, p.crashes.unresolved, p.crashes.portsTaken = time.Since(w.born), false, 0
	w.log.Debug("worker is ready", "after", p.startup.Round(time.Millisecond).String())
	if old := w.predecessor; old != nil {
		if old.inService() {
			_, w.unusedBefore = old.usage()
			p.retire(old, old.reason)
		}
		unlink(w)
	}
	p.memory.joined()
}

// serve makes w ready, for the first time or again.
func (p *Pool) serve(w *Worker) {
	p.enter(w, Ready)
	p.route(w)
	if len(p.opts.Upstreams) > 0 {
		p.watch(w, w.awaitOutage, func(err error) { p.unreachable(w, err) })
	}
}

// route gives w its slots if it should have them now, and else none.
func (p *Pool) route(w *Worker) {
	if w.state == Ready && !w.conduct.resting() {
		w.resource.Resize(p.slots())
	} else {
		w.resource.Resize(0)
	}
}

// slots is what a worker in service is given.
func (p *Pool) slots() int {
	if p.opts.Kind == Exec {
		return cmp.Or(p.opts.Concurrency, p.ceiling())
	}
	return cmp.Or(p.opts.Concurrency, limiter.Unlimited)
}

// unreachable skips a ready worker until it accepts connections again.
func (p *Pool) unreachable(w *Worker, cause error) {
	if w.state != Ready {
		return
	}
	p.enter(w, Down)
	p.route(w)
	if w.group == nil { // a spawned one has most likely exited, which gets its own line
		w.log.Warn("worker is down, and is skipped until it is back", "error", cause)
	}
	p.watch(w, w.awaitReturn, func(err error) {
		if err != nil {
			w.log.Warn("worker has stopped listening, and is replaced", "error", err)
			p.crashes.note(w)
			p.retire(w, Deaf)
			return
		}
		w.log.Info("worker is back", "after", time.Since(w.since).Round(time.Millisecond).String())
		p.serve(w)
	})
}

// failedToStart gives up on a starting worker. Unless it has only lost its port,
// that ends a reload, and ends a pool whose command has never started.
func (p *Pool) failedToStart(w *Worker, cause error) {
	if errors.Is(cause, errPortTaken) && p.crashes.tryAnotherPort() {
		w.log.Warn("something else took the worker's port, so another is tried", "port", w.port)
		p.retire(w, PortTaken)
		return
	}
	p.retire(w, StartFailed)
	p.crashes.note(w)
	switch {
	case p.startup == 0 && !p.has(in(Starting)):
		p.shutDown(fmt.Errorf("%s did not start: %w", p.opts.Command[0], cause))
	case p.startup == 0:
		w.log.Error("worker did not start", "error", cause)
	case p.reload.covers(w):
		p.endReload(fmt.Errorf("a new worker did not start: %w", cause))
	default:
		w.log.Error("worker did not start", "error", cause, "retry_in", p.crashes.delay().String())
	}
}

// exited handles the end of w's leader, and stops whatever that leaves behind.
func (p *Pool) exited(w *Worker, lostPort bool) {
	switch {
	case !w.signalled.IsZero():
		return
	case w.state == Starting && lostPort:
		p.failedToStart(w, errPortTaken)
	case w.state == Starting:
		p.failedToStart(w, fmt.Errorf("it exited with %s before it was ready", w.group.Exit()))
	default:
		w.log.Warn("worker exited unasked", "exit", w.group.Exit())
		if w.inService() {
			p.crashes.note(w)
		}
		p.retire(w, Crashed)
	}
	p.stop(w)
}

// stuck retires a worker that will not finish a request.
func (p *Pool) stuck(w *Worker, reason Reason) {
	if w.signalled.IsZero() && w.reason != reason {
		w.log.Warn("worker is stuck on a request, and is replaced", "reason", reason)
		p.retire(w, reason)
	}
}

// retire takes w out of service, and has it stopped when its last lease ends.
// If it is draining already, only the reason changes.
func (p *Pool) retire(w *Worker, reason Reason) {
	w.reason = reason
	if !w.inService() {
		return
	}
	p.enter(w, Draining)
	unlink(w)
	if w.resource == nil {
		p.stop(w)
		return
	}
	drained := w.resource.Drain()
	p.watch(w, func(ctx context.Context) error {
		select {
		case <-drained:
		case <-ctx.Done():
		}
		return nil
	}, func(error) { p.stop(w) })
}

// unlink parts w from the worker that it was to replace.
func unlink(w *Worker) {
	if w.predecessor != nil {
		w.predecessor.successor, w.predecessor = nil, nil
	}
}

// stop asks a draining worker's processes to end. One that has none is forgotten.
func (p *Pool) stop(w *Worker) {
	if !w.signalled.IsZero() {
		return
	}
	w.signalled = time.Now()
	if w.conns != nil {
		w.conns.close()
	}
	if w.group == nil {
		p.forget(w)
		return
	}
	w.group.Signal(cmp.Or(p.opts.StopSignal, syscall.SIGTERM))
}

// kill is stop with no choice.
func (p *Pool) kill(w *Worker) {
	if w.group != nil {
		w.killed = true
		w.group.Signal(syscall.SIGKILL)
	}
	p.stop(w)
}

// forget drops a worker of which nothing is left.
func (p *Pool) forget(w *Worker) {
	p.enter(w, stopped)
	p.workers = slices.DeleteFunc(p.workers, func(other *Worker) bool { return other == w })
	if w.group != nil {
		p.launcher.release(w)
		p.memory.left(w.memory)
		w.log.Debug("worker has stopped", "reason", w.reason, "exit", w.group.Exit(), "requests", w.requests.Load())
	}
	p.exits[w.reason]++
}

// shutDown retires every worker. Run returns err once they have gone.
func (p *Pool) shutDown(err error) {
	p.stopping, p.err = true, cmp.Or(p.err, err)
	p.endReload(errStopping)
	for _, w := range p.those((*Worker).inService) {
		p.retire(w, Shutdown)
	}
}
