package scaler

import (
	"cmp"
	"math"
)

const (
	// Workers are added once demand passes growAt of their capacity, to make spare
	// times the demand. They are dropped down to keepSpare times its recent peak.
	growAt, spare, keepSpare = 0.9, 1.25, 1.15
	// The peak is remembered for holdTime, or for holdStartups if that is longer.
	holdTime, holdStartups = 30, 10
	// impatience is how long requests may wait for a measurement before workers are
	// added without one. Answers that take over slowAnswer are not waited for at all.
	impatience = 3
	// alone falls by this share in each window that does not confirm it.
	fading = 0.03
)

// A countLaw learns how many workers to run. It measures what one worker can do
// while requests wait, sizes the fleet to the demand by that, and keeps added
// workers only if throughput rises.
type countLaw struct {
	least, most           int
	ladder                ladder
	interval, maxDuration float64
	limit                 *limitLaw // nil if it is fixed
	traffic               *traffic

	target      int
	reason      Reason
	sinceChange float64
	sized       int // the workers for which the limit and the gauge stand
	sinceSized  float64
	gauge       gauge
	measured    table

	recent window  // the last that was closed
	base   window  // those since the workers became saturated; empty if they are not
	each   float64 // a saturated worker's throughput; zero until one has been
	alone  float64 // what one can do at least, going by the latency since

	from    int     // the count before the trial that is under way, or zero
	capped  bool    // the last one failed
	leap    float64 // the most by which the next may multiply the workers
	backoff float64
	retryIn float64
}

func (c *countLaw) set(target int, why Reason) {
	if target = min(max(target, c.least), c.most); target != c.target {
		c.target, c.reason, c.sinceChange = target, why, 0
	}
}

func (c *countLaw) step(now look, fleet Fleet) {
	c.retryIn -= now.elapsed
	c.sinceChange += now.elapsed
	c.sinceSized += now.elapsed
	if c.target == 0 {
		if c.sized = 0; now.queued > 0 || now.refusals > 0 {
			c.set(c.ladder.toward(0, 1), Wake)
		}
		return
	}
	// Workers that have not begun to start within a period are not going to.
	if fleet.Ready == 0 || fleet.Ready < c.target && (fleet.Starting > 0 || c.sinceChange < 2*period) {
		c.traffic.starvedFor = 0
		return
	}
	if ready := min(fleet.Ready, c.target); ready > c.sized || c.target < c.sized {
		if c.limit != nil && c.sized > 0 {
			c.limit.resize(c.sized, ready)
		}
		c.sized, c.sinceSized, c.base = ready, 0, window{}
		c.gauge.restart(min(now.running, ready))
	}
	heldBack := c.limit != nil && c.limit.limit < c.limit.home
	if !heldBack && c.gauge.take(now, most) {
		c.measure(fleet)
	}
	switch {
	case c.from > 0 && c.from >= c.sized && c.sinceChange > 0:
		c.fail(c.from, NoRoom, fleet)
	case c.from > 0 && c.traffic.easyFor > fleet.hold() && c.sinceChange > fleet.hold(): // the load has gone
		c.from = 0
	case c.from == 0 && c.sinceChange >= c.interval:
		c.decide(now, fleet)
	}
}

// measure closes the gauge's window when it can, and learns from it what a worker can do.
func (c *countLaw) measure(fleet Fleet) {
	t, w := c.traffic, c.gauge.window
	saturated := t.starvedFor > period && (c.limit == nil || c.limit.saturated)
	// The first measurement is wanted soon, more than it is wanted exact.
	first := c.each == 0 && (saturated || t.starvedFor > impatience+(firstLimit+2)*t.quickest)
	enough := w.successes >= max(fewest, 2*float64(c.sized)) && (first || c.from > 0 || w.noise() < fine || w.successes > 4*mostAnswers)
	if w.elapsed < c.interval || !enough && !w.failing() {
		return
	}
	c.recent = c.gauge.close()
	switch {
	case c.limit == nil && c.maxDuration > 0 && w.meanTook() > c.maxDuration:
		c.fail(cmp.Or(c.from, c.ladder.below(c.target)), TooSlow, fleet)
		return
	case first || w.pressed() && (saturated || c.from > 0):
		if w.differs(c.base) {
			c.base = window{}
		}
		if c.base.add(w); c.base.noise() < precise {
			c.base.halve()
		}
	default:
		// With no load, a worker can do at least one request after another.
		c.base, c.alone = window{}, max((1-fading)*c.alone, ratio(1, w.meanTook()*(1+confidence*w.noise())))
	}
	if c.from > 0 || !c.base.empty() {
		c.measured.record(c.sized, cmp.Or(c.base.rate(), w.rate()))
	}
	if c.from > 0 {
		c.judge(fleet)
	}
	if c.from == 0 && c.target >= c.sized && !c.base.empty() {
		c.each, c.alone = c.base.rate()/float64(c.sized), 0
	}
}

// capacity is what one worker can do.
func (c *countLaw) capacity() float64 { return max(c.each, c.alone) }

func (c *countLaw) decide(now look, fleet Fleet) {
	t, n, each := c.traffic, float64(c.target), c.capacity()
	demand, starved := t.demand, t.starvedFor > 0
	if starved {
		demand += float64(now.queued) / drainTime
	}
	var clients float64
	if now.looped > 0 {
		clients = float64(now.running+now.queued) / c.width()
	}
	want, settled := ratio(max(spare*t.demand, demand), each), c.sinceChange > fleet.hold()
	switch l := c.limit; {
	case c.each == 0 && t.starvedFor > impatience && (t.quickest == 0 || t.quickest > slowAnswer):
		if c.grow(min(2*n, float64(now.running+now.queued)), Backlog, fleet) {
			t.starvedFor = 0
		}
	case c.each == 0:
		if settled && t.easyFor > fleet.hold() {
			c.set(c.ladder.below(c.target), Spare)
		}
	case l != nil && c.sinceSized > warmUp && n > leastLeap*l.needs() && c.target > l.home+1:
		c.fail(c.ladder.toward(c.target, l.home), Bottleneck, fleet)
	case starved && !c.base.empty():
		c.try(max(want, clients), fleet)
	case demand > growAt*each*n && !c.capped:
		if !starved && want < leastLeap*n+1 { // too small a step to judge
			c.grow(want, Demand, fleet)
		} else {
			c.try(want, fleet)
		}
	case t.easyFor > period && (c.reason == Spare || c.sinceChange > warmUp): // by when the demand is known
		if keep := math.Ceil(max(keepSpare*t.peak()/each, clients)); keep < growAt*n || keep < n && settled {
			c.set(c.ladder.toward(c.target, round(keep)), Spare)
			c.capped, c.leap = false, mostLeap
		}
	}
}

// grow reports whether it could raise the target towards want.
func (c *countLaw) grow(want float64, why Reason, fleet Fleet) bool {
	fits := c.fits(fleet)
	next := c.ladder.toward(c.target, min(round(math.Ceil(want)), fits))
	if c.retryIn > 0 || next <= c.target || next > fits {
		return false
	}
	c.set(next, why)
	return true
}

func (c *countLaw) fits(fleet Fleet) int { return min(c.most, cmp.Or(fleet.Ceiling, most)) }

// width is how many requests a worker can work on at once, as far as is known.
func (c *countLaw) width() float64 {
	switch {
	case c.limit == nil:
		return max(1, c.recent.inFlight()/float64(c.sized))
	case c.limit.curve == nil:
		return 1
	}
	return max(1, math.Floor(c.each*c.limit.unloaded/spare))
}
