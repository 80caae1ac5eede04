package scaler

import (
	"slices"
	"time"

	"github.com/weir/weir/limiter"
)

// A reader turns a pool's running totals into looks.
type reader[T any] struct {
	pool          *limiter.Pool[T]
	at, starvedAt time.Time
	last          limiter.Stats
	tracked       []*tracked[T] // oldest first
}

// tracked is a resource, with its figures at the last look.
type tracked[T any] struct {
	resource *limiter.Resource[T]
	last     limiter.ResourceStats
	share    share
}

// read returns the pool's look since the last call.
func (r *reader[T]) read() look {
	at, stats, last := time.Now(), r.pool.Stats(), r.last
	now := look{
		window:  worked(stats.Work, last.Work),
		running: stats.Busy, idle: stats.Leases - stats.Busy, queued: stats.Queued, flowing: stats.Flowing, ranked: stats.Ranked, fixed: stats.Fixed,
	}
	now.elapsed = at.Sub(r.at).Seconds()
	now.allowed = float64(stats.Limit) * now.elapsed
	now.busy, now.starved = stats.BusySeconds-last.BusySeconds, stats.StarvedSeconds-last.StarvedSeconds
	now.arrivals, now.refusals = float64(stats.Arrivals-last.Arrivals), float64(stats.Refusals-last.Refusals)
	if now.starved > 0 {
		r.starvedAt = at
	}
	// A full pool also lacks capacity if it has no queue to wait in, and between
	// the tokens of a rate that it cannot keep up with.
	if now.full() && (now.queued == 0 && now.refusals > 0 || now.queued > 0 && at.Sub(r.starvedAt) < time.Second) {
		now.starved = now.elapsed
	}
	r.at, r.last = at, stats
	return now
}

// readMembers returns the resources that are in service, oldest first.
func (r *reader[T]) readMembers(elapsed float64) (members []member) {
	joined := map[*limiter.Resource[T]]bool{}
	resources := r.pool.Resources()
	for _, resource := range resources {
		joined[resource] = true
	}
	r.tracked = slices.DeleteFunc(r.tracked, func(m *tracked[T]) bool {
		stays := joined[m.resource]
		delete(joined, m.resource)
		return !stays
	})
	for _, resource := range resources {
		if joined[resource] {
			r.tracked = append(r.tracked, &tracked[T]{resource: resource})
		}
	}
	for _, m := range r.tracked {
		stats := m.resource.Stats()
		now := look{window: worked(stats.Work, m.last.Work), running: stats.Busy}
		now.elapsed, now.busy = elapsed, stats.BusySeconds-m.last.BusySeconds
		if m.last = stats; stats.Slots > 0 {
			members = append(members, member{now, &m.share})
		}
	}
	return members
}

func worked(now, before limiter.Work) window {
	return window{
		ended:     float64(now.Ended - before.Ended),
		successes: float64(now.Succeeded - before.Succeeded),
		took:      max(0, now.Seconds-before.Seconds),
		squares:   max(0, now.Squares-before.Squares),
		company:   max(0, now.Company-before.Company),
		wasted:    max(0, now.Wasted-before.Wasted),
	}
}
