package scaler

import (
	"cmp"
	"maps"
	"slices"
)

// A Snapshot is what a scaler knows at one moment.
type Snapshot struct {
	// Target is the worker count to run.
	Target int
	// Load is the offered work, refusals included, over the most that the pool can
	// do. Until the pool has been saturated once, that is only known to be enough.
	Load float64
	// Throughput has the latest rates measured, smallest size first. A size is a
	// worker count if SizedByWorkers, and otherwise a limit.
	Throughput     []Measurement
	SizedByWorkers bool
	// Decisions counts the decisions so far. Recent has the latest, oldest first,
	// without the probes, their ends and the smallest moves of the limit.
	Decisions map[Reason]uint64
	Recent    []Decision
}

// A Measurement is the successes a second at one size.
type Measurement struct {
	Size int
	Rate float64
}

// Snapshot returns a copy of what the scaler knows.
func (s *Scaler[T]) Snapshot() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	measured := s.law.count.measured
	if !s.law.scales() && s.law.limit != nil {
		measured = s.law.limit.measured
	}
	return Snapshot{
		Target:         s.law.count.target,
		Load:           s.law.load,
		Throughput:     slices.SortedFunc(slices.Values(measured.rows), func(a, b Measurement) int { return cmp.Compare(a.Size, b.Size) }),
		SizedByWorkers: s.law.scales(),
		Decisions:      maps.Clone(s.decisions),
		Recent:         slices.Clone(s.recent),
	}
}

// A table keeps the measurements of the sizes that were measured last.
type table struct {
	keep int
	rows []Measurement // the latest last
}

func (t *table) record(size int, rate float64) {
	t.rows = slices.DeleteFunc(t.rows, func(m Measurement) bool { return m.Size == size })
	t.rows = push(t.rows, Measurement{size, rate}, t.keep)
}

// push appends e to s, and drops the oldest elements over keep.
func push[E any](s []E, e E, keep int) []E {
	s = append(s, e)
	return slices.Delete(s, 0, max(0, len(s)-keep))
}
