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
	// leastSpread stands in for the spread that a queue inside the app hides: it
	// evens out latencies, but not throughput.
	leastSpread = 0.5
	// fewest is the number of answers under which a window says next to nothing.
	fewest = 10
	// rough is the error at which a window is good enough to act on, and plenty the
	// number of answers at which it has to be, however uneven the work.
	rough, plenty = 0.1, 240
	// precise is the error at which a running total begins to forget its past.
	precise = 0.01
	// idleShare bounds the time in flight that answers do not account for, as a
	// multiple of what they do. More than that is requests that wait, not work.
	idleShare = 1.5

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

// latency is the time spent in the app for each success. There are two ways to
// tell it. The answers' own times are exact for even work, but favour short
// requests after a change. Time in flight over answers (Little's law) has no such
// bias, but is thrown by even work that ends in batches. So the spread picks.
func (w window) latency() float64 {
	uneven := min(1, w.spread())
	return max(tiny, ratio(uneven*min(w.busy, idleShare*w.took)+(1-uneven)*w.took, w.successes))
}

// throughput is like rate, but steadier over a few round trips.
func (w window) throughput() float64 {
	if w.empty() {
		return 0
	}
	return w.inFlight() / w.latency()
}

// counted returns w with its latency by Little's law alone, for a window in which
// most of the requests have not ended.
func (w window) counted() window {
	w.successes = max(w.successes, 1)
	w.squares *= square(ratio(w.busy, w.took))
	w.took = w.busy
	return w
}

// spread is the standard deviation of the service times over their mean.
func (w window) spread() float64 {
	return math.Sqrt(max(0, ratio(w.squares*w.successes, square(w.took))-1))
}

// variance is the square of the spread. A few answers tend to miss the long ones,
// so it starts from 1, that of exponential times.
func (w window) variance() float64 {
	return (square(max(w.spread(), leastSpread))*w.successes + fewest) / (w.successes + fewest)
}

// noise is the relative standard error of latency and throughput.
func (w window) noise() float64 { return math.Sqrt(w.variance() / max(w.successes, tiny)) }

// within reports whether w has been measured to this error, or for long enough.
func (w window) within(noise float64) bool { return w.noise() <= noise || w.successes >= plenty }

// margin is the factor by which one standard error sets two windows of the same work apart.
func margin(v, w window) float64 {
	samples := 1/max(v.successes, tiny) + 1/max(w.successes, tiny)
	return math.Exp(min(math.Sqrt(max(v.variance(), w.variance())*samples), 100))
}

// exceeds reports whether a is clearly above b, where they come from v and w.
func exceeds(a, b float64, v, w window) bool { return a > b*math.Pow(margin(v, w), confidence) }

// slower reports whether w's latency is clearly more than factor times other's.
func (w window) slower(other window, factor float64) bool {
	return exceeds(w.latency(), factor*max(other.latency(), instant), w, other)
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
