package scaler

// This file is how a countLaw tests whether added workers raise throughput.

const (
	// A trial multiplies the workers by at least leastLeap, as a smaller gain would
	// be lost in noise, and by at most mostLeap, which bounds the cost of a mistake.
	leastLeap, mostLeap = 1.25, 16
	// After a failed trial the next waits for firstBackoff, doubling to lastBackoff,
	// and for backoffStartups if that is longer.
	firstBackoff, lastBackoff, backoffStartups = 10, 60, 3
	// warmUp is the least time that new workers get before they are found useless.
	warmUp = 5
)

// try starts a trial of about want workers.
func (c *countLaw) try(want float64, fleet Fleet) {
	from, n := c.target, float64(c.target)
	if c.grow(min(max(want, leastLeap*n), c.leap*n), Trial, fleet) {
		c.from, c.each = from, c.capacity()
	}
}

// judge keeps a trial's workers if they brought half of what they should have, or
// if the demand is met. Before it drops them, they get time to warm up.
func (c *countLaw) judge(fleet Fleet) {
	w, from, n := c.base, float64(c.from), float64(c.sized)
	worth, bar := w.rate()/c.each, (from+n)/2
	switch {
	case !c.recent.pressed() && !c.recent.failing():
		c.from, c.backoff, c.capped, c.leap = 0, 0, false, mostLeap
	case c.ladder != nil && n < leastLeap*from && c.grow(n+1, Trial, fleet): // rungs this close are judged several at once
	case worth > bar*(1+w.noise()):
		c.from, c.backoff, c.leap = 0, 0, min(square(c.leap), mostLeap)
	case c.sinceSized < warmUp:
	case c.sinceSized < 3*warmUp && w.noise() > (1-from/n)/4 && !w.failing(): // too close to call
	case c.sinceSized < holdTime && c.limit != nil && c.limit.needs() > leastLeap*float64(c.limit.home)+1: // the knee is still in doubt
	case c.ladder != nil:
		c.fail(c.from, NoGain, fleet)
	case c.limit != nil && c.width() == 1:
		c.fail(min(max(c.limit.home, c.from), c.sized), NoGain, fleet)
	default:
		c.fail(min(max(round(worth), c.from), c.sized), NoGain, fleet)
	}
}

// fail goes back to target, and puts off the next trial.
func (c *countLaw) fail(target int, why Reason, fleet Fleet) {
	c.set(target, why)
	c.backoff = min(max(2*c.backoff, firstBackoff), lastBackoff)
	c.from, c.capped, c.retryIn = 0, true, max(c.backoff, backoffStartups*fleet.Startup.Seconds())
	c.base, c.leap = window{}, leastLeap
}
