package worker

import (
	"context"
	"errors"
	"time"
)

// ErrNotSpawned is why a pool of addressed workers cannot be reloaded.
var ErrNotSpawned = errors.New("there is nothing to reload: weir does not run this app")

var errStopping = errors.New("weir is stopping")

// A reload is under way while it has callers.
type reload struct {
	began   time.Time
	callers []chan<- error
}

// covers reports whether w was launched during the reload.
func (r *reload) covers(w *Worker) bool { return len(r.callers) > 0 && w.born.After(r.began) }

// Reload replaces the workers one by one, and returns when all that take
// requests were launched after the call. It stops at the first new worker that
// does not start, and the remaining old ones stay. It logs the outcome, and goes
// on even if ctx ends.
func (p *Pool) Reload(ctx context.Context) error {
	if p.opts.Kind == Exec {
		return nil // every request runs the command afresh
	}
	if !p.opts.spawned() {
		return ErrNotSpawned
	}
	outcome := make(chan error, 1)
	if !p.do(func() { p.beginReload(outcome) }) {
		return errStopping
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Pool) beginReload(outcome chan<- error) {
	if p.stopping {
		outcome <- errStopping
		return
	}
	p.log.Info("reloading the workers")
	p.reload = reload{began: time.Now(), callers: append(p.reload.callers, outcome)}
	p.crashes.streak = 0 // the command may have been mended
	for _, w := range p.those((*Worker).inService) {
		switch {
		case w.group == nil: // it will run the new code
		case w.state == Starting: // it may be stuck on the old code
			p.retire(w, Reloaded)
		default:
			w.reason = Reloaded
		}
	}
}

// checkReload ends a reload that has nothing left to replace or to wait for.
func (p *Pool) checkReload() {
	pending := func(w *Worker) bool {
		return w.inService() && (w.reason == Reloaded || w.predecessor != nil && w.predecessor.reason == Reloaded)
	}
	if len(p.reload.callers) > 0 && !p.has(pending) && (p.target == 0 || p.has(in(Ready))) {
		p.endReload(nil)
	}
}

func (p *Pool) endReload(err error) {
	if len(p.reload.callers) == 0 {
		return
	}
	kept := p.those(func(w *Worker) bool { return w.inService() && w.reason == Reloaded })
	for _, w := range kept {
		if w.reason = ""; w.successor != nil {
			p.retire(w.successor, Reloaded)
		}
	}
	p.publish() // first, so that whoever hears of the outcome finds it in the status
	if err != nil {
		p.log.Error("the reload failed, and the old workers stay", "error", err, "old_workers", len(kept))
	} else {
		p.log.Info("reloaded the workers", "took", time.Since(p.reload.began).Round(time.Millisecond).String())
	}
	for _, caller := range p.reload.callers {
		caller <- err
	}
	p.reload = reload{}
}
