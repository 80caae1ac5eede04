package scaler

import (
	"cmp"
	"math"
)

const (
	// A request counts as idle once it is idleAge times the usual latency old, and
	// at least a second. Few that work take so long.
	idleAge = 10
	// With somePolls such requests open, and staying for over pollLife, the app is
	// known to hold them. The age falls to pollAge so that hundreds can pass a small limit.
	somePolls, pollLife, pollAge = 4, 5, 3
	// brisk is the most times the usual latency that shows the app not to be overloaded.
	brisk = 2.5
	// usualMemory, in answers, is long, so that an overload does not pass for usual.
	usualMemory = 500
	// pollMemory is the time over which the polls' comings and goings are averaged.
	pollMemory = 2
	// sweepEvery is the time between searches for idle requests while none waits.
	sweepEvery = 0.5
)

// A stall watches for requests that fill a learned limit without loading the app:
// long polls, endless streams, hung requests. They look just like an overload,
// except that other requests still get brisk answers.
type stall struct {
	usual   float64 // the geometric mean latency
	answers float64 // behind it
	lately  float64 // the last few answers' latency over that with no load

	sinceBrisk float64
	silent     float64 // how long waiters have seen no answer
	probes     int     // since then
	sweepIn    float64

	unanswered float64 // requests in flight, less what the answers could account for
	leaving    float64 // idle requests that end, a second
	wasting    float64 // slots taken by requests that turn out idle
	allowance  int     // added to the limit for those
}

// A relief is what to do about a stall.
type relief struct {
	overbook bool    // let a waiter in past the limit
	idleAge  float64 // if not zero, older requests no longer count against it
}

// step takes a look, and the latency with no load if that is known.
func (s *stall) step(now look, base float64) (r relief) {
	answered := s.hear(now, base)
	fresh := 1 - math.Exp(-now.elapsed/pollMemory)
	s.wasting += fresh * (ratio(now.wasted, now.elapsed) - s.wasting)
	s.leaving += fresh * (ratio(now.ended-now.successes, now.elapsed) - s.leaving)
	age, trust := s.age(), 0.0
	if float64(now.idle) >= max(somePolls, float64(now.running)/2)+pollLife*s.leaving && pollAge*s.usual < pollMemory {
		age = pollAge * s.usual
		trust = max(2*shortest, 4*age)
	}
	// While answers account for most of what is in flight, the old requests are likely work too.
	s.unanswered += (1 - math.Exp(-now.elapsed/max(period, s.usual))) * (ratio(now.busy-unanswered*now.took, now.elapsed) - s.unanswered)
	// No more than the open polls would take if each came again after twice pollLife.
	s.allowance = int(math.Round(min(2*s.wasting, float64(now.idle)*age/(2*pollLife), most)))
	if s.sweepIn -= now.elapsed; s.answers > 0 && s.sinceBrisk <= trust && (s.sweepIn <= 0 || now.starved > 0) {
		if r.idleAge, s.sweepIn = age, sweepEvery; s.unanswered < 0 {
			r.idleAge = 4 * s.age()
		}
	}

	if answered || now.starved == 0 {
		s.silent, s.probes = 0, 0
	} else if s.silent += now.elapsed; s.silent >= math.Ldexp(age, s.probes) {
		s.probes++
		r.overbook = true
	}
	return r
}

func (s *stall) age() float64 { return max(1, idleAge*s.usual) }

// hear reports whether now has answers, other than the ends of long polls.
func (s *stall) hear(now look, base float64) bool {
	if s.sinceBrisk += now.elapsed; now.empty() {
		return false
	}
	took := max(now.meanTook(), instant)
	if s.answers == 0 {
		s.usual = took
	}
	// One quick answer may be luck, but after a silence it is all there is to go by.
	s.lately += min(0.5, max(now.successes/leastAnswers, s.silent/s.age())) * (min(took/min(s.usual, cmp.Or(base, s.usual)), idleAge) - s.lately)
	if s.sinceBrisk = 0; s.lately > brisk {
		s.sinceBrisk = math.Inf(1)
	}
	if took > 4*s.age() {
		return false
	}
	s.answers = min(s.answers+now.successes, usualMemory)
	memory := s.answers
	if took > brisk*s.usual {
		memory *= 4
	}
	s.usual *= math.Pow(took/s.usual, min(1, now.successes/memory))
	return true
}
