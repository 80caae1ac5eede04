package worker

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weir/weir/limiter"
)

// A worker that fails fast is always free, so it would draw most requests. But a
// run of failures may as well be a caller asking for something that fails
// everywhere, and only an experiment tells which.
//
// After a run the worker rests, and all requests go to the others. If a failure
// follows them there, the requests are to blame and the rest ends at once. If the
// others only succeed, the worker is tried with a request that no caller can pick.
// A success clears it; a failure earns a longer rest.
const (
	failureRun = 5
	// Each rest is four times the last, between these bounds.
	minRest, maxRest = 100 * time.Millisecond, 30 * time.Second
	// Unless requests are waiting, a rest also lasts for a random number of
	// successes elsewhere, up to this, so that its end cannot be foreseen.
	maxProofs = 16
	// After this many failed trials a worker is said to be set aside.
	asideAfter = 2
	// After this many it is given up on: replaced if spawned, and else no longer
	// tried ahead of the others.
	hopelessAfter = 4
)

// conduct is one worker's record.
type conduct struct {
	successes atomic.Int64
	run       atomic.Int64 // failures since the last success
	onTrial   atomic.Bool  // its next outcome is awaited

	// The pool's goroutine owns the rest.
	trials    int       // rests in a row during which the others only succeeded
	aside     bool      // it has failed enough trials, and has not succeeded since
	restEnds  time.Time // zero unless it is resting
	before    testimony // as the rest began
	proofs    int64     // the successes elsewhere that the rest lasts for
	succeeded int64     // successes, as last seen
	excused   int64     // the part of run that has had its rest
}

func (c *conduct) resting() bool { return !c.restEnds.IsZero() }

// A witness counts outcomes in the whole pool.
type witness struct {
	successes atomic.Int64
	lapses    atomic.Int64 // failures of workers whose last outcome was none
	resting   atomic.Bool  // some worker is, so a lapse is news
	waiting   atomic.Bool  // some rest is over but for news, so any request is news
}

type testimony struct{ successes, lapses int64 }

func (t *witness) testify() testimony { return testimony{t.successes.Load(), t.lapses.Load()} }

// note records an event, and reports whether the pool should judge again.
func (t *witness) note(e limiter.Event[*Worker]) (news bool) {
	if e.Kind == limiter.Resized {
		return false
	}
	if (e.Kind == limiter.Released || e.Kind == limiter.Detached) && e.Outcome != limiter.Unmeasured {
		c := &e.Resource.Value.conduct
		news = c.onTrial.Load()
		if e.Outcome == limiter.Succeeded {
			t.successes.Add(1)
			c.successes.Add(1)
			if c.run.Load() > 0 {
				c.run.Store(0)
			}
		} else if run := c.run.Add(1); run == 1 {
			t.lapses.Add(1)
			news = news || t.resting.Load()
		} else {
			news = news || run == failureRun
		}
	}
	return news || t.waiting.Load()
}

// judge begins and ends the rests.
func (p *Pool) judge() {
	ready := p.those(in(Ready))
	sound := p.has(func(w *Worker) bool { return w.state == Ready && w.conduct.run.Load() == 0 && !w.conduct.resting() })
	resting, waiting := false, false
	for _, w := range ready {
		c := &w.conduct
		if successes := c.successes.Load(); successes != c.succeeded {
			if c.aside {
				w.log.Info("worker succeeds again")
			}
			c.succeeded, c.trials, c.excused, c.aside = successes, 0, 0, false
			c.onTrial.Store(false)
		}
		switch run := c.run.Load(); {
		case c.resting():
			waiting = p.review(w, sound) || waiting
		case run < failureRun || run <= c.excused:
		case sound:
			p.rest(w)
		default: // all are failing, and one may recover unannounced
			c.onTrial.Store(false)
			p.due(time.Now().Add(time.Second))
		}
		resting = resting || c.resting()
	}
	p.witness.resting.Store(resting)
	p.witness.waiting.Store(waiting)
}

func (p *Pool) rest(w *Worker) {
	c := &w.conduct
	c.onTrial.Store(false)
	p.witness.resting.Store(true)
	c.before, c.restEnds = p.witness.testify(), time.Now().Add(min(minRest<<(2*min(c.trials, 8)), maxRest))
	c.proofs = 1 + rand.Int64N(maxProofs)
	p.due(c.restEnds)
	p.route(w)
	if c.trials == asideAfter && !c.aside {
		c.aside = true
		w.log.Warn("worker fails while the others succeed, and is set aside", "failures", c.run.Load())
	}
	if c.trials >= hopelessAfter && w.group != nil && w.reason == "" {
		w.reason = Failing
	}
}

// review ends w's rest if it should end. It reports whether the time is up, but
// too few requests have come to learn from.
func (p *Pool) review(w *Worker, sound bool) (waiting bool) {
	c := &w.conduct
	over := p.due(c.restEnds)
	if over {
		p.witness.waiting.Store(true) // before looking, so that no news is missed
	}
	switch now := p.witness.testify(); {
	case now.lapses != c.before.lapses || c.run.Load() < failureRun:
		c.trials = 0
	case !sound:
	case !over:
		return false
	case now.successes < c.before.successes+c.proofs && !p.limiter.Stats().Starved:
		return true
	case now.successes > c.before.successes:
		c.trials++
	}
	c.restEnds, c.excused = time.Time{}, c.run.Load()
	c.onTrial.Store(true)
	if c.trials <= hopelessAfter {
		w.resource.Promote()
	}
	p.route(w)
	return false
}
