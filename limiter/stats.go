package limiter

import (
	"slices"
	"time"
)

// Stats is a pool at one moment. Of the fields that are totals, the difference of
// two readings describes the time between them. A pool that has no other need of a
// clock starts one at its first reading, and counts ages and times from then.
type Stats struct {
	// Resources counts those that have slots and are not draining.
	Resources int
	// Limit is the most leases that the slots, the pool's cap and the learned
	// limits together allow, up to Unlimited. Fixed leaves out the learned limits.
	Limit, Fixed int
	// Leases counts those not yet released, and Busy those among them that are
	// neither idle nor detached.
	Leases, Busy int
	// Flowing counts the leases whose holders have called SetFlowing.
	Flowing int
	// Held counts the slots kept for their minimum duration after their lease.
	Held int
	// Queued counts the waiters, and NewestFirst tells how they are being served.
	Queued      int
	NewestFirst bool
	// Ranked means that waiters of different tenants or priorities have met.
	Ranked bool
	// Starved means that a waiter has all its gates open and lacks only capacity.
	Starved bool
	// Oldest is the age of the oldest lease.
	Oldest time.Duration

	// Arrivals is the total of requests, and Refusals of those that got no slot.
	Arrivals, Refusals uint64
	Work               Work
	// BusySeconds is the total of Busy over time, and StarvedSeconds of Starved.
	BusySeconds, StarvedSeconds float64
}

// Stats reads the pool's figures, in time proportional to its resources.
func (p *Pool[T]) Stats() Stats {
	now := p.lockTimed(true)
	defer p.unlock(now)
	s := Stats{
		Leases:         p.leases.len,
		Busy:           p.learned.busy.level,
		Flowing:        p.flowing,
		Held:           p.held,
		Queued:         p.queue.len,
		NewestFirst:    p.queue.newestFirst(),
		Ranked:         p.queue.ranked,
		Starved:        p.starved.level > 0,
		Arrivals:       p.arrivals,
		Refusals:       p.refusals,
		Work:           p.learned.work,
		BusySeconds:    p.learned.busy.seconds(now),
		StarvedSeconds: p.starved.seconds(now),
	}
	for _, r := range p.resources {
		s.Resources += min(r.slots, 1)
		s.Limit += capped(r.slots, r.learned.limit)
	}
	s.Fixed = capped(min(p.capacity, Unlimited), p.opts.Limit)
	s.Limit = capped(min(s.Limit, s.Fixed), p.learned.limit)
	if oldest := p.leases.front; oldest != nil {
		s.Oldest = now - oldest.started
	}
	return s
}

// Resources returns those that are not draining, in no particular order.
func (p *Pool[T]) Resources() []*Resource[T] {
	defer p.unlock(p.lock())
	return slices.Clone(p.resources)
}

// capped applies a limit for which zero means none.
func capped(n, limit int) int {
	if limit > 0 {
		return min(n, limit)
	}
	return n
}

// ResourceStats is one resource at one moment.
type ResourceStats struct {
	// Slots is zero once the resource is draining.
	Slots int
	// LearnedLimit is zero if there is none.
	LearnedLimit int
	// Leases, Busy, BusySeconds and Work are the resource's share of those in Stats.
	Leases, Busy int
	BusySeconds  float64
	Work         Work
	// Unused is the time since its last lease ended, or zero while it has one.
	Unused time.Duration
}

// Stats reads the resource's figures.
func (r *Resource[T]) Stats() ResourceStats {
	now := r.pool.lockTimed(true)
	defer r.pool.unlock(now)
	s := ResourceStats{
		Slots:        r.slots,
		LearnedLimit: r.learned.limit,
		Leases:       r.leases,
		Busy:         r.learned.busy.level,
		BusySeconds:  r.learned.busy.seconds(now),
		Work:         r.learned.work,
	}
	if r.leases == 0 {
		s.Unused = now - r.lastEnd
	}
	return s
}

// An integral is a level, and its sum over time.
type integral struct {
	level int
	since time.Duration
	sum   float64 // in nanoseconds, up to since
}

func (i *integral) set(level int, now time.Duration) {
	i.sum += float64(i.level) * float64(now-i.since)
	i.level, i.since = level, now
}

func (i *integral) seconds(now time.Duration) float64 {
	i.set(i.level, now)
	return i.sum / float64(time.Second)
}
