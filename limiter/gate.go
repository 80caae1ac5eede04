package limiter

import (
	"time"

	"golang.org/x/time/rate"
)

// GateOptions configures a [Gate]. A zero field limits nothing.
type GateOptions struct {
	// Limit caps the requests that are through the gate at once.
	Limit int
	// Rate caps the starts a second, of which Burst (at least one) may come together.
	Rate  float64
	Burst int
	// MinDuration keeps a request counted against Limit for at least this long.
	// Its slot in the pool is not held.
	MinDuration time.Duration
}

// A Gate limits one class of a pool's requests: those that name it in
// Request.Gate. A nil Gate is always open.
type Gate struct {
	limit       int
	minDuration time.Duration
	taken       int

	rate  *rate.Limiter
	epoch time.Time
	timer *time.Timer // has the pool look again when the next token is due
}

// NewGate returns a gate for use with this pool only.
func (p *Pool[T]) NewGate(opts GateOptions) *Gate {
	g := &Gate{limit: opts.Limit, minDuration: opts.MinDuration, epoch: p.epoch}
	if opts.Rate > 0 {
		g.rate = rate.NewLimiter(rate.Limit(opts.Rate), max(opts.Burst, 1))
		g.timer = time.AfterFunc(longestSleep, func() { p.unlock(p.lock()) })
		g.timer.Stop()
	}
	return g
}

// longestSleep keeps the wait for a very slow rate's token within a Duration.
const longestSleep = time.Hour

// open reports whether a request could pass now. It takes nothing: a token
// reserved ahead would leave a debt behind a waiter that then gives up.
func (g *Gate) open(now time.Duration) bool {
	if g == nil {
		return true
	}
	if g.limit > 0 && g.taken >= g.limit {
		return false
	}
	return g.rate == nil || g.hasToken(now)
}

func (g *Gate) hasToken(now time.Duration) bool {
	missing := 1 - g.rate.TokensAt(g.epoch.Add(now))
	seconds := min(missing/float64(g.rate.Limit()), longestSleep.Seconds())
	due := time.Duration(max(seconds, 0) * float64(time.Second))
	if due > 0 {
		g.timer.Reset(due)
	}
	return due == 0
}

// enter passes a gate that is open.
func (g *Gate) enter(now time.Duration) {
	if g == nil {
		return
	}
	g.taken++
	if g.rate != nil {
		g.rate.ReserveN(g.epoch.Add(now), 1)
	}
}

func (g *Gate) leave() {
	if g != nil {
		g.taken--
	}
}
