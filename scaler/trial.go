package scaler

import "math"

const (
	// A trial multiplies the workers by at least leastLeap, as a smaller gain would
	// be lost in noise, and by at most mostLeap, which bounds the cost of a mistake.
	leastLeap, mostLeap = 1.25, 16
	// After a failed trial the next waits for firstBackoff, doubling to lastBackoff,
	// and for backoffStartups if that is longer.
	firstBackoff, lastBackoff, backoffStartups = 10, 60, 3
)

// A trial tests whether added workers raise throughput.
type trial struct {
	from     int
	base     window // at that count; empty if those workers were keeping up
	veterans window // their sum since the others joined
}

// begin starts a trial of about want workers.
func (c *countLaw) begin(want float64, now look, fleet Fleet) {
	from, n := c.target, float64(c.target)
	if want = max(want, leastLeap*n); c.traffic.looping() {
		want = max(want, (c.traffic.flow.inFlight()+float64(now.queued))/c.width())
	}
	if c.grow(min(want, math.Round(max(n+1, c.leap*n))), Trial, fleet) {
		c.trial = &trial{from: from, base: c.base}
		if c.limit != nil {
			c.limit.expectWorkers(from)
		}
	}
}

// awaitsWorkers reports whether the limit should stand still until a trial's workers are ready.
func (c *countLaw) awaitsWorkers() bool {
	return c.trial != nil && c.sized <= c.trial.from && c.limit.knee == nil
}

// try measures the trial's workers, once the limit has found its place among them.
func (c *countLaw) try(now look, workers []member, fleet Fleet) {
	t := c.trial
	switch {
	case c.sized <= t.from: // none could start
		c.trial = nil
		c.set(t.from, NoRoom)
		c.backOff(fleet)
	case c.traffic.easyFor > fleet.hold() && c.sinceChange > fleet.hold(): // the load has gone
		c.trial = nil
	case c.limit != nil && c.limit.survey != nil:
		c.gauge.restart(math.Inf(1))
		t.veterans = window{}
	case c.trim(fleet):
	case c.take(now):
		for _, w := range workers[:min(t.from, len(workers))] {
			t.veterans.add(w.window)
		}
		if c.ready() {
			c.judge(fleet)
		}
	}
}

// judge keeps the added workers if they brought half of what they should have, or
// if the demand is met. New workers may still be warming up, so they also count
// as a gain if the old ones have kept their pace.
func (c *countLaw) judge(fleet Fleet) {
	t, w := c.trial, c.gauge.window
	from, n := float64(t.from), float64(c.sized)
	c.measured.record(c.sized, w.rate())
	if c.ladder != nil && n < leastLeap*from && w.pressed() && c.grow(n+1, Trial, fleet) {
		t.veterans = window{}
		return // rungs this close are judged several at once
	}
	warm := ratio(t.veterans.ended, t.veterans.elapsed) * n * ratio(w.successes, w.ended) / (1 + t.veterans.noise())
	worth := max(w.rate(), warm) / c.each
	bar := (from + n) / 2
	met := !w.pressed() && !w.failing() && (t.base.empty() || !w.slower(t.base, keepingUp))
	unclear := !w.failing() && worth < bar*(1+w.noise()) && !exceeds(bar, worth, w, w)
	if !met && unclear && w.noise() > max(2*precise, (1-from/n)/6) {
		return
	}

	c.trial, c.recent = nil, c.gauge.close()
	c.traffic.demand = max(c.traffic.demand, ratio(min(w.arrivals, w.ended), w.elapsed)) // clients in a loop speed up at once
	switch {
	case c.tooSlow(w):
		c.set(t.from, TooSlow)
		c.backOff(fleet)
	case met || worth > bar:
		c.leap, c.backoff, c.capped = min(square(c.leap), mostLeap), 0, false
		if w.pressed() && w.rate() > bar*c.each {
			c.base, c.each = w, w.rate()/n
		}
	case c.ladder != nil:
		c.set(t.from, NoGain)
		c.backOff(fleet)
	default: // keep as many as paid off, and try half-way next
		keep := min(max(round(worth*(1-w.noise())), t.from), c.sized-1)
		c.set(keep, NoGain)
		if c.capped, c.leap = true, math.Sqrt(n/float64(keep)); c.leap < leastLeap || keep == c.sized-1 {
			c.backOff(fleet)
		}
	}
}

func (c *countLaw) backOff(fleet Fleet) {
	c.backoff = min(max(2*c.backoff, firstBackoff), lastBackoff)
	c.capped, c.leap, c.retryIn = true, leastLeap, max(c.backoff, backoffStartups*fleet.Startup.Seconds())
}
