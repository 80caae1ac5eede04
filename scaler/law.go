package scaler

// longestLook is the most time that a look can cover. One that seems longer spans
// a pause of this process or a jump of the clock, and measures nothing.
const longestLook = 5

// A law turns looks into a limit and a worker count. It does no I/O and reads no clock.
type law struct {
	limit   *limitLaw // nil if it is fixed
	split   *split    // nil unless each worker may have a limit of its own
	count   countLaw
	traffic traffic
	stall   stall
	load    float64
}

func newLaw(opts Options) *law {
	l := &law{}
	least := max(opts.MinWorkers, 0)
	l.count = countLaw{
		least: least, most: max(least, opts.MaxWorkers), ladder: opts.Steps.ladder(least, opts.MaxWorkers),
		interval: max(period, opts.Interval.Seconds()), maxDuration: opts.MaxDuration.Seconds(),
		traffic: &l.traffic, target: least, leap: mostLeap, measured: table{keep: 128},
	}
	if l.count.ladder != nil && least > 0 {
		l.count.target = l.count.ladder[0]
	}
	if !opts.FixedLimit {
		l.limit = newLimitLaw(opts.MaxDuration.Seconds(), l.scales())
		l.count.limit = l.limit
		if opts.PerResource && !l.scales() {
			l.split = &split{}
		}
	}
	return l
}

// scales reports whether the worker count is learned.
func (l *law) scales() bool { return l.count.most > l.count.least }

// step takes the pool's look, and those of its workers from the oldest on.
func (l *law) step(now look, workers []member, fleet Fleet) relief {
	if now.elapsed < 0 || now.elapsed > longestLook {
		now.window, workers = window{}, nil
	}
	l.traffic.step(now, fleet.hold())
	now.looped = l.traffic.looped()
	var r relief
	if l.limit != nil && now.fixed > 0 {
		r = l.stall.step(now, l.limit.base())
		l.stepLimit(now, workers)
	}
	if l.split.active() && r.idleAge > 0 { // one worker's requests are work, however brisk another's are
		r.idleAge = min(max(r.idleAge, idleAge*l.split.slowest), most)
	}
	l.load = l.traffic.load(now.queued)
	if l.scales() {
		l.count.step(now, fleet)
		if !l.count.capped { // more workers would help, and can be had
			l.load *= min(1, float64(l.count.target)/float64(l.count.fits(fleet)))
		}
	}
	return r
}

func (l *law) stepLimit(now look, workers []member) {
	if l.split.active() && len(workers) > 0 {
		l.split.step(now, workers, l.limit)
		return
	}
	if l.limit.calm.latency == 0 && len(workers) > l.limit.limit { // one each, to begin with
		l.limit.settle(len(workers), Resized)
	}
	now.running -= l.stall.allowance
	if l.limit.step(now); l.split != nil && len(workers) > 1 && l.limit.calm.latency > 0 {
		l.split.compare(workers, l.limit)
	}
}

// learnedFor returns a worker's own limit, or zero if it has none.
func (l *law) learnedFor(s *share) int {
	if !l.split.active() || s.own == nil {
		return 0
	}
	return s.own.limit
}

// learned returns the limit, or zero if it is fixed.
func (l *law) learned() int {
	if l.limit == nil {
		return 0
	}
	return min(l.limit.limit+l.stall.allowance, most)
}
