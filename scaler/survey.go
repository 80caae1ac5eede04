package scaler

import (
	"cmp"
	"math"
	"slices"
)

const (
	// apart is the factor between two limits past which the knee could hide between them.
	apart = 3
	// loaded is the factor in latency that shows a point to be past the knee.
	loaded = 1.2
	// crude is the error allowed for the pivot's neighbours. Time there is lost
	// throughput, and peeks will refine the result at less cost.
	crude = 0.2
)

// A point is all that was measured at one limit.
type point struct {
	limit int
	window
}

// power peaks at the knee: below it a doubling gains 41%, above it one loses 29%.
func (p point) power() float64 { return p.throughput() / math.Sqrt(max(p.inFlight(), tiny)) }

// A survey looks for the knee, the concurrency past which throughput stops
// rising. It doubles or halves its way to the point of most power, the pivot,
// until that has a neighbour on each side.
type survey struct {
	points  []point // by limit
	upFirst bool
	eager   bool    // it may leap
	doubt   window  // if it began with nothing waiting, the window that called for it
	due     float64 // after a raise, the latency that was expected
}

// harms reports whether the survey is holding back an app that was coping. Clients
// in a loop only move from the app to the queue; others pile up.
func (s *survey) harms(now look) bool {
	crowd := float64(now.running + now.queued)
	return !s.doubt.empty() && (now.refusals > 0 || now.queued > 0 && crowd > surplus*s.doubt.inFlight()+2)
}

func (s *survey) find(limit int) (int, bool) {
	return slices.BinarySearchFunc(s.points, limit, func(p point, limit int) int { return cmp.Compare(p.limit, limit) })
}

func (s *survey) record(p point) {
	i, found := s.find(p.limit)
	if !found {
		s.points = slices.Insert(s.points, i, point{limit: p.limit})
	}
	s.points[i].add(p.window)
}

// around returns the pivot and its neighbours, which are zero if missing.
func (s *survey) around() (below, pivot, above point) {
	best := 0
	for i, p := range s.points {
		if p.power() > s.points[best].power() || p.latency() < instant {
			best = i
		}
	}
	if best > 0 {
		below = s.points[best-1]
	}
	if best+1 < len(s.points) {
		above = s.points[best+1]
	}
	return below, s.points[best], above
}

// next returns the limit to measure next, or zero if the survey is done.
func (s *survey) next(ceiling int) int {
	below, pivot, above := s.around()
	if above.limit > apart*pivot.limit {
		return between(pivot, above)
	}
	if below.limit > 0 && pivot.limit > apart*below.limit && pivot.slower(below.window, loaded) {
		return between(below, pivot)
	}
	up, down := 0, 0
	if above.limit == 0 && pivot.limit < ceiling {
		up = 2 * pivot.limit
	}
	if below.limit == 0 && pivot.latency() >= instant {
		down = pivot.limit / 2
	}
	switch {
	case up > 0 && (s.upFirst || down == 0):
		return up
	case down > 0:
		return down
	case !pivot.within(rough):
		return pivot.limit
	case above.limit > 0 && !above.within(crude) && !above.slower(pivot.window, loaded):
		return above.limit
	case below.limit > 0 && !below.within(crude):
		return max(below.limit, pivot.limit/2)
	}
	return 0
}

// between returns the likeliest knee between two distant points.
func between(low, high point) int {
	middle := math.Sqrt(float64(low.limit) * float64(high.limit))
	return min(round(max(high.throughput()*low.latency(), middle)), high.limit/2)
}

// result returns the concurrency that the best throughput needs at the latency
// of the app with no load, and the window that shows that latency.
func (s *survey) result() (knee float64, calm window) {
	below, pivot, above := s.around()
	if calm = below.window; calm.empty() || pivot.latency() < calm.latency() {
		calm.add(pivot.window)
	}
	return peak(pivot.window, above.window) * max(calm.latency(), instant), calm
}

// peak returns the better throughput of two, with luck taken out of the higher limit's.
func peak(w, above window) float64 {
	return max(w.throughput(), above.throughput()*(1-above.noise()))
}
