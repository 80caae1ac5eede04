package scaler

import "math"

const (
	// Demand is averaged over demandCount arrivals, to keep its noise under the
	// workers' spare capacity, but over no less and no more time than these.
	demandCount, leastMemory, mostMemory = 200, 2, 10
	// loadMemory is the time over which the load is averaged.
	loadMemory = 5
	// drainTime is the time in which a backlog should be worked off.
	drainTime = 10
	// period is the least time for which a worker count is measured, and for which
	// requests must wait before that counts as a lack of capacity.
	period = 0.5
)

// traffic follows what is asked of a pool.
type traffic struct {
	age      float64 // since the first arrival
	demand   float64 // arrivals a second, less those that only a fixed gate holds back
	served   float64 // answers a second
	quickest float64 // the lowest latency seen

	starvedFor float64 // how long requests have waited for capacity
	easyFor    float64 // how long since they last did for a period

	crowd   float64    // the requests running and waiting, when steady began
	steady  window     // since their number last changed by much
	lately  window     // the last few seconds
	waiting float64    // the share of those in which a request waited, for whatever reason
	peaks   [3]float64 // of demand, in this half of the holding time and in the two before
	peakFor float64
}

// step takes in a look. It remembers the peak of demand for at least hold.
func (t *traffic) step(now look, hold float64) {
	if t.age == 0 && now.arrivals == 0 || now.elapsed == 0 {
		return
	}
	t.age += now.elapsed
	crowd := float64(now.running + now.queued)
	if t.steady.add(now.window); crowd < 2 || now.refusals > 0 || math.Abs(crowd-t.crowd) > 1+math.Sqrt(crowd)/4 {
		t.crowd, t.steady = crowd, window{}
	}
	pressed := min(1, now.starved/now.elapsed)
	memory := min(t.age, max(leastMemory, min(ratio(demandCount, t.demand), mostMemory)))
	weight := min(1, now.elapsed/memory)
	wanted := now.arrivals
	if now.queued > 0 || now.refusals > 0 {
		wanted = now.ended + pressed*(now.arrivals-now.ended)
	}
	t.demand += weight * (wanted/now.elapsed - t.demand)
	t.served += weight * (now.rate() - t.served)
	if took := now.meanTook(); took > 0 && (t.quickest == 0 || took < t.quickest) {
		t.quickest = took
	}

	t.starvedFor += now.elapsed
	t.easyFor += now.elapsed
	if pressed < 0.5 {
		t.starvedFor = 0
	} else if t.starvedFor > period {
		t.easyFor = 0
	}

	keep := math.Exp(-now.elapsed / loadMemory)
	t.lately.blend(keep, now.window)
	t.waiting = keep*t.waiting + (1-keep)*float64(min(now.queued, 1))
	if t.peakFor += now.elapsed; t.peakFor > hold/2 {
		t.peaks, t.peakFor = [3]float64{0, t.peaks[0], t.peaks[1]}, 0
	}
	if t.age > leastMemory {
		t.peaks[0] = max(t.peaks[0], t.demand)
	}
}

func (t *traffic) peak() float64 { return max(t.demand, t.peaks[0], t.peaks[1], t.peaks[2]) }

// looped returns how long each answer has brought one arrival, as with a load tester
// or a batch, or zero. Arrivals then say nothing of what the clients would take.
func (t *traffic) looped() float64 {
	if t.steady.ended < fewest/2 || t.steady.elapsed < 2*period {
		return 0
	}
	return t.steady.elapsed
}

// load is the offered work over what the present workers and limits can do: the
// share of them in use, times what arrives or waits for each request that ends.
func (t *traffic) load(queued int) float64 {
	w := t.lately
	used := min(1, max(ratio(w.busy, w.allowed), t.waiting))
	return used * (w.arrivals + float64(queued)*w.elapsed/drainTime + 1) / (w.ended + 1)
}
