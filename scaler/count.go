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
	impatience, slowAnswer = 3, 1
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
	gauge       gauge
	measured    table

	recent window  // the last that was closed
	base   window  // those since the workers became saturated; empty if they are not
	each   float64 // a saturated worker's throughput; zero until one has been

	trial   *trial  // nil unless one is under way
	leap    float64 // the most by which the next may multiply the workers
	capped  bool    // the last one failed
	backoff float64
	retryIn float64
}

func (c *countLaw) set(target int, why Reason) {
	if target = min(max(target, c.least), c.most); target != c.target {
		c.target, c.reason, c.sinceChange = target, why, 0
	}
}

// step takes the pool's look, and those of its workers from the oldest on.
func (c *countLaw) step(now look, workers []member, fleet Fleet) {
	c.retryIn -= now.elapsed
	c.sinceChange += now.elapsed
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
		c.resize(ready)
	}
	if c.trial != nil {
		c.try(now, workers, fleet)
		return
	}
	c.take(now)
	c.measure(fleet)
	if c.sinceChange >= c.interval && !c.trim(fleet) {
		c.decide(now, fleet)
	}
}

func (c *countLaw) resize(ready int) {
	if c.limit != nil && c.sized > 0 {
		c.limit.resize(c.sized, ready)
	}
	c.sized, c.base = ready, window{}
	c.gauge.restart(max(period, c.recent.latency()))
}

// take gives now to the gauge, unless a probe is holding the workers back.
func (c *countLaw) take(now look) bool {
	l := c.limit
	heldBack := l != nil && l.reason == Probe && (l.limit < c.sized || l.knee != nil && l.limit < l.home)
	return !heldBack && c.gauge.take(now, most)
}

func (c *countLaw) ready() bool {
	return (c.gauge.successes >= max(fewest, 2*float64(c.sized)) || c.gauge.failing()) && c.gauge.elapsed >= c.interval
}

func (c *countLaw) tooSlow(w window) bool { return c.maxDuration > 0 && w.latency() > c.maxDuration }

// measure closes the gauge's window when it can, and learns from it what a worker can do.
func (c *countLaw) measure(fleet Fleet) {
	t, w := c.traffic, c.gauge.window
	saturated := t.starvedFor > period && (c.limit == nil || c.limit.saturated)
	// The first measurement is wanted soon, more than it is wanted exact.
	first := c.each == 0 && (saturated || t.starvedFor > impatience+(stride+2)*t.quickest)
	if !c.ready() || !first && !w.within(rough) {
		return
	}
	c.recent = c.gauge.close()
	switch {
	case c.limit == nil && c.tooSlow(w):
		c.set(c.ladder.below(c.target), TooSlow)
		c.backOff(fleet)
	case first || saturated && w.pressed():
		if a, b := w.rate(), c.base.rate(); exceeds(max(a, b), min(a, b), w, c.base) {
			c.base = window{}
		}
		if c.base.add(w); c.base.noise() < precise {
			c.base.halve()
		}
		c.each = c.base.rate() / float64(c.sized)
		c.measured.record(c.sized, c.base.rate())
	default:
		c.base = window{}
	}
}

// capacity is what one worker can do. With no load, that is at least one request after another.
func (c *countLaw) capacity() float64 {
	if c.recent.empty() || !c.base.empty() {
		return c.each
	}
	return max(c.each, 1/c.recent.latency()/(1+c.recent.noise()))
}

func (c *countLaw) decide(now look, fleet Fleet) {
	t, n, each := c.traffic, float64(c.target), c.capacity()
	demand, starved := t.demand, t.starvedFor > 0
	if starved {
		demand += float64(now.queued) / drainTime
	}
	settled := c.sinceChange > fleet.hold()
	switch {
	case c.each == 0 && t.starvedFor > impatience && (t.quickest == 0 || t.quickest > slowAnswer):
		if c.grow(min(2*n, float64(now.running+now.queued)), Backlog, fleet) {
			t.starvedFor = 0
		}
	case c.each == 0:
		if settled && t.easyFor > fleet.hold() {
			c.set(c.ladder.below(c.target), Spare)
		}
	case demand > growAt*each*n || starved && !c.base.empty():
		want := max(spare*t.demand, demand) / each
		if !starved && !c.capped && want < leastLeap*n+1 { // too small a step to judge
			c.grow(want, Demand, fleet)
		} else if !c.capped || !c.base.empty() {
			c.each = each
			c.begin(want, now, fleet)
		}
	case t.easyFor > period:
		if want := math.Ceil(keepSpare * t.peak() / each); want < growAt*n || want < n && settled {
			c.set(c.ladder.toward(c.target, round(want)), Spare)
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
		return max(1, c.traffic.flow.inFlight()/float64(c.target))
	case c.limit.knee == nil:
		return 1
	}
	return max(1, math.Floor(c.each*c.limit.calm.latency()))
}

// trim reports whether it dropped workers that the limit leaves nothing to do.
func (c *countLaw) trim(fleet Fleet) bool {
	l := c.limit
	if l == nil || l.survey != nil || l.knee == nil || !l.knee.confirmed {
		return false
	}
	useful := c.ladder.toward(c.target, max(c.least, round(math.Ceil(float64(l.home)/c.width()))))
	if c.target <= useful+1 || float64(c.target) < leastLeap*float64(useful) { // within the knee's error
		return false
	}
	c.set(useful, Bottleneck)
	c.backOff(fleet)
	c.trial, c.sized, c.base = nil, useful, window{}
	c.gauge.restart(period)
	return true
}
