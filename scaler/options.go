package scaler

import "time"

// Options configures a [Scaler]. The zero value learns one limit for the pool.
type Options struct {
	// FixedLimit learns no limit: the resources' slots are the limit.
	FixedLimit bool
	// PerResource is for resources that may be unequal, and whose number is not
	// learned. Once one proves slower than the rest, each gets a limit of its own.
	PerResource bool
	// MinWorkers and MaxWorkers bound the worker count. If they are equal it is
	// not learned. Each worker is one of the pool's resources.
	MinWorkers, MaxWorkers int
	// Steps restricts the worker count to rungs.
	Steps Steps
	// Interval is the shortest time for which a worker count is measured.
	Interval time.Duration
	// MaxDuration is a service time above which the scaler backs off, whatever
	// throughput says. Zero means none.
	MaxDuration time.Duration
	// Fleet is asked at each look, up to 50 times a second. If it is nil, the
	// pool's resources are the ready workers, and they start at once.
	Fleet func() Fleet
	// OnDecision is called from Run's goroutine when the limit or the worker
	// count has changed. Starting and stopping workers is up to it. It may be nil.
	OnDecision func(Decision)
}

// A Fleet is the state of the workers.
type Fleet struct {
	Ready, Starting int
	// Ceiling is the most workers that fit now, which stops growth only. Zero
	// means that it is not known.
	Ceiling int
	// Startup is how long a worker takes to become ready.
	Startup time.Duration
}

// hold is the time for which spare workers are kept.
func (f Fleet) hold() float64 { return max(holdTime, holdStartups*f.Startup.Seconds()) }
