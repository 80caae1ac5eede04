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
	due   time.Duration // of the token that was last found missing
	timer *time.Timer   // has the pool look again then
}

// NewGate returns a gate for use with this pool only.
func (p *Pool[T]) NewGate(opts GateOptions) *Gate {
	defer p.unlock(p.lockTimed(true))
	g := &Gate{limit: opts.Limit, minDuration: opts.MinDuration, epoch: p.epoch}
	if opts.Rate > 0 {
		g.rate = rate.NewLimiter(min(rate.Limit(opts.Rate), rate.Inf), max(opts.Burst, 1))
		g.due = -timerSlack
		g.timer = stoppedTimer(func() { p.unlock(p.lock()) })
	}
	return g
}

const (
	// longestSleep keeps the wait for a very slow rate's token within a Duration.
	longestSleep = time.Hour
	// timerSlack is how late a timer may fire at no cost to the rate. Timers run
	// about a millisecond late, which would hold any rate under 1,000 a second.
	timerSlack = 5 * time.Millisecond
)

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
	wait := time.Duration(max(seconds, 0) * float64(time.Second))
	if wait > 0 {
		g.due = now + wait
		g.timer.Reset(wait)
	}
	return wait == 0
}

// enter passes a gate that is open.
func (g *Gate) enter(now time.Duration) {
	if g == nil {
		return
	}
	g.taken++
	if g.rate == nil {
		return
	}
	if now-g.due < timerSlack {
		now = g.due
	}
	g.rate.ReserveN(g.epoch.Add(now), 1)
}

func (g *Gate) leave() {
	if g != nil {
		g.taken--
	}
}

// tenants is a gate for each tenant, which costs nothing while the tenant has no slot.
type tenants struct {
	limit    int // zero means none
	nameless int // the slots of requests with no tenant, which most are
	named    map[string]int
}

func (g *tenants) taken(tenant string) int {
	if tenant == "" {
		return g.nameless
	}
	return g.named[tenant]
}

func (g *tenants) open(tenant string) bool { return g.limit <= 0 || g.taken(tenant) < g.limit }

func (g *tenants) add(tenant string, slots int) {
	if tenant == "" {
		g.nameless += slots
	} else if g.named[tenant] += slots; g.named[tenant] == 0 {
		delete(g.named, tenant)
	}
}
