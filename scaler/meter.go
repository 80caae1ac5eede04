package scaler

import "math"

const (
	// A window is wanted with an error of fine, or of coarse where time costs more
	// than precision. It has at least leastAnswers, and mostAnswers will do unless the
	// work is very uneven.
	fine, coarse              = 0.12, 0.2
	leastAnswers, mostAnswers = 8, 60
	// No point is trusted beyond these: a queue inside the app evens out latencies,
	// and a machine has noise of its own.
	evenest, exactest = 0.4, 0.02
	// unanswered bounds the time in flight that a window's answers do not account
	// for, as a multiple of what they do. Past it, the long requests are still to come.
	unanswered = 1.7
	// unevenMemory is the number of answers over which their variation is averaged.
	unevenMemory = 1000
)

// A point is the latency at one concurrency, with the variance of its logarithm.
type point struct{ inFlight, latency, variance float64 }

// slower reports whether p's latency is likely more than factor times other's.
func (p point) slower(other point, factor float64) bool {
	return math.Log(p.latency/other.latency/factor) > math.Sqrt(p.variance+other.variance)
}

// A meter turns looks into points.
type meter struct {
	gauge
	raised  bool    // the window began with a raise of the limit, and left nothing out
	latency float64 // of the last point; zero before the first
	uneven  float64 // the variance of service times over their squared mean
	answers float64 // behind that figure
}

// newMeter expects fairly uneven work, until a few answers have come.
func newMeter() meter { return meter{uneven: 0.5, answers: firstLimit} }

// ready reports whether the window gives a point with about that error. One that
// is far slower than the last is ready at once: waiting would only prolong the harm.
func (m *meter) ready(wanted float64) bool {
	w := m.window
	answered := w.busy-w.wasted < unanswered*w.took
	switch {
	case w.failing():
		return true
	case m.latency == 0:
		return (answered || w.elapsed > slowAnswer && w.successes >= leastAnswers) && w.successes >= max(firstLimit, w.inFlight()/2)
	case w.elapsed < shortest || w.successes <= firstLimit:
		return false
	}
	late := math.Log(min(w.took, w.busy)/w.successes/m.latency/changed) > confidence*math.Sqrt(max(m.uneven, w.uneven())/w.successes)
	enough := max(leastAnswers, w.inFlight(), max(m.uneven, square(evenest))/square(max(wanted, m.noise())))
	return late || answered && w.successes >= enough && w.elapsed >= m.uneven*m.latency/2
}

// noise is the error of the longest window.
func (m *meter) noise() float64 {
	return math.Sqrt(m.uneven / max(mostAnswers, leastAnswers*m.uneven))
}

// measure closes the window. There are two ways to tell its latency. The answers'
// own times are exact for even work, but after a change the short ones come first
// and the long ones last. Time in flight over answers (Little's law) is free of
// that, but is thrown by even work that ends in batches.
func (m *meter) measure() point {
	w := m.close()
	w.successes = max(w.successes, 1)
	uneven, stragglers := m.uneven, w.took > unanswered*w.busy
	if seen := w.uneven(); !stragglers {
		if m.skipped { // some may be left even so
			seen = min(seen, 2*m.uneven+square(evenest))
		}
		m.answers = min(m.answers+w.successes-1, unevenMemory)
		m.uneven += min(1, (w.successes-1)/m.answers) * (seen - m.uneven)
		uneven = max(m.uneven, seen)
	}
	// Few answers tend to miss the long ones, which is how they understate their variance.
	variance := max(uneven, square(evenest)) * (1 + fewest/m.answers) / w.successes
	p := point{ratio(w.company, w.took), w.meanTook(), variance + square(exactest)}
	little := 0.0 // the weight of Little's law
	switch {
	case w.wasted > w.busy/fewest: // much that was in flight was no work
		p.inFlight = w.took / w.elapsed
	case stragglers:
		little = 1
	case m.raised || w.successes < w.inFlight():
		// These answers are the quickest of their round, by about this much if it is lognormal.
		missing := max(0, math.Log(ratio(w.busy, w.took)))
		bias := min(missing, math.Sqrt(1.5*missing*math.Log1p(uneven)))
		p.latency, p.variance = p.latency*math.Exp(bias), p.variance+square(bias)/6
	case w.pressed():
		little = min(1, 2*uneven/(1+uneven)) // at which the two ways' errors cancel
	}
	p.inFlight += little * (w.inFlight() - p.inFlight)
	p.latency += little * (min(w.busy, unanswered*w.took)/w.successes - p.latency)
	// The logarithm of a mean of few is too low by half its variance.
	p.latency = max(instant, p.latency*math.Exp(min(m.uneven/w.successes, 0.5)/2))
	m.raised, m.skipped, m.latency = false, false, p.latency
	return p
}
