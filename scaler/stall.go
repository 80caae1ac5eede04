package scaler

import "math"

const (
	// A request counts as idle once it is idleAge times the usual latency old, and
	// at least a second. Few that work take so long.
	idleAge = 20
	// With somePolls such requests open, the app is known to hold them, and the
	// age falls to pollAge so that hundreds can pass through a small limit.
	somePolls, pollAge = 4, 3
	// pollMemory is the time for which idle requests are remembered.
	pollMemory = 60
	// brisk is the most times the usual latency that shows the app not to be overloaded.
	brisk = 3
	// latencyMemory, in answers, is long, so that an overload does not pass for usual.
	latencyMemory = 500
	// sweepEvery is the time between searches for idle requests while none waits.
	sweepEvery = 0.5
)

// A stall watches for requests that fill a learned limit without loading the app:
// long polls, endless streams, hung requests. They look just like an overload,
// except that other requests still get brisk answers.
type stall struct {
	latency float64 // the geometric mean of recent answers
	answers float64

	sinceBrisk float64
	silent     float64 // how long waiters have seen no answer
	probes     int     // since then
	sweepIn    float64
	idle       int
	gone       float64 // how many have lately gone idle
}

// A relief is what to do about a stall.
type relief struct {
	overbook int     // waiters to let in past the limit
	idleAge  float64 // if not zero, older requests no longer count against it
}

func (s *stall) step(now look) (r relief) {
	answered := s.hear(now)
	s.gone, s.idle = s.gone*math.Exp(-now.elapsed/pollMemory)+float64(max(0, now.idle-s.idle)), now.idle
	age, trust := s.age(), 0.0
	if min(s.gone, float64(now.idle)) >= somePolls {
		age = pollAge * s.latency
		trust = max(2*shortest, stride*age)
	}
	if s.sweepIn -= now.elapsed; s.answers > 0 && s.sinceBrisk <= trust && (s.sweepIn <= 0 || now.starved > 0) {
		r.idleAge, s.sweepIn = age, sweepEvery
	}

	if answered || now.starved == 0 {
		s.silent, s.probes = 0, 0
	} else if s.silent += now.elapsed; s.silent >= math.Ldexp(age, s.probes) {
		s.probes++
		if r.overbook = 1; s.answers == 0 { // it may just be slow, and wide
			r.overbook = max(1, min(now.queued/stride, now.running/2))
		}
	}
	return r
}

func (s *stall) age() float64 { return max(1, idleAge*s.latency) }

// hear reports whether now has answers, other than the ends of long polls.
func (s *stall) hear(now look) bool {
	s.sinceBrisk += now.elapsed
	took := max(now.meanTook(), instant)
	if now.empty() || s.answers > 0 && took > stride*s.age() {
		return false
	}
	if s.answers == 0 {
		s.latency = took
	}
	s.answers = min(s.answers+now.successes, latencyMemory)
	s.latency *= math.Pow(took/s.latency, min(1, now.successes/s.answers))
	if s.sinceBrisk = 0; took > brisk*s.latency {
		s.sinceBrisk = math.Inf(1)
	}
	return true
}
