package scaler

import "math"

const (
	// instant is the latency under which the scheduler and the network account for
	// more than the app does. All lower latencies count as this one.
	instant = 0.002
	// fullShare is how much of a limit must be in use for it to be the constraint.
	fullShare = 0.9
	// confidence is the number of standard errors that make a difference clear.
	confidence = 2
	// fewest is the number of answers under which a window says next to nothing.
	fewest = 10
	// precise is the error at which a running total begins to forget its past.
	precise = 0.01

	tiny = 1e-9
)

// A window is what happened over some stretch of time. Here and throughout the
// law, times are in seconds.
type window struct {
	elapsed float64
	allowed float64 // the limit, summed over time
	busy    float64 // requests in flight, summed over time
	starved float64 // time for which a waiter lacked only capacity

	arrivals, refusals float64
	ended, successes   float64
	took, squares      float64 // service times, failures' too, and their squares
	company            float64 // those times, each by the mean number in flight during it
	wasted             float64 // time in flight of requests that then turned out idle
}

// blend scales w by keep, and adds more.
func (w *window) blend(keep float64, more window) {
	w.elapsed = keep*w.elapsed + more.elapsed
	w.allowed = keep*w.allowed + more.allowed
	w.busy = keep*w.busy + more.busy
	w.starved = keep*w.starved + more.starved
	w.arrivals = keep*w.arrivals + more.arrivals
	w.refusals = keep*w.refusals + more.refusals
	w.ended = keep*w.ended + more.ended
	w.successes = keep*w.successes + more.successes
	w.company = keep*w.company + more.company
	w.wasted = keep*w.wasted + more.wasted
	w.took = keep*w.took + more.took
	w.squares = keep*w.squares + more.squares
}

func (w *window) add(more window) { w.blend(1, more) }
func (w *window) halve()          { w.blend(0.5, window{}) }

func (w window) empty() bool       { return w.successes == 0 }
func (w window) inFlight() float64 { return ratio(w.busy, w.elapsed) }
func (w window) demand() float64   { return ratio(w.arrivals, w.elapsed) }
func (w window) rate() float64     { return ratio(w.successes, w.elapsed) }
func (w window) meanTook() float64 { return ratio(w.took, w.successes) }

// uneven is the variance of the service times over their squared mean.
func (w window) uneven() float64 {
	return max(0, ratio(w.squares*w.successes, square(w.took))-1) * w.successes / max(1, w.successes-1)
}

// noise is the relative standard error of the rate. Since a few answers tend to miss the
// long ones, and a queue inside the app evens them out, it leans towards exponential times.
func (w window) noise() float64 {
	return math.Sqrt((max(w.uneven(), 0.25)*w.successes + fewest) / (w.successes + fewest) / max(w.successes, tiny))
}

// differs reports whether two rates are clearly apart.
func (w window) differs(other window) bool {
	return math.Abs(w.rate()-other.rate()) > confidence*math.Hypot(w.rate()*w.noise(), other.rate()*other.noise())
}

// full reports whether the limit held work back throughout. With no queue to
// refill a slot at once, refusals show that instead.
func (w window) full() bool {
	used := ratio(w.busy, w.allowed)
	return used > fullShare || used > 0.5 && w.refusals > (1-fullShare)*w.arrivals
}

// failing reports whether most of a fair number of requests have failed.
func (w window) failing() bool { return w.ended >= 4*fewest && w.successes < w.ended/4 }

// pressed reports whether requests waited for capacity throughout.
func (w window) pressed() bool { return w.starved > fullShare*w.elapsed }

// ratio is a / b, or zero if b is.
func ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}

func square(x float64) float64 { return x * x }

// most bounds every count, so that none overflows.
const most = 1 << 20

// round returns the nearest whole number from 1 to most.
func round(x float64) int { return int(min(max(math.Round(x), 1), most)) }

// scale returns n times factor, rounded.
func scale(n int, factor float64) int { return round(float64(n) * factor) }
