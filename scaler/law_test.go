package scaler

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pick[E any](rng *rand.Rand, choices ...E) E { return choices[rng.IntN(len(choices))] }

// oddLooks returns a source of looks of one odd kind, given the limit.
func oddLooks(rng *rand.Rand) func(limit int) look {
	elapsed := pick(rng, 0, 1e-9, 0.02, 0.02, 0.02, 0.25, 1, 3600, -3600)
	took := pick(rng, 0, 1e-9, 0.001, 0.05, 0.05, 3, 1e9)
	ended, used := pick(rng, 0, 1, 5, 50, 1e6), pick(rng, 0, 0.1, 1, 1, 1, 3)
	succeeds, queued := pick(rng, 0, 1.0, 1, 1), pick(rng, 0, 1, 1000)
	arrivals, fixed := ended*pick(rng, 0, 1.0, 3), pick(rng, 0, 1, 64, math.MaxInt32, math.MaxInt32)
	knee, wasted := pick(rng, 1, 20, 1e9), pick(rng, 0, 0, 0, 1.0, 1e6)
	return func(limit int) look {
		running := used * float64(max(limit, 1))
		took := took * max(1, running/knee) * (0.5 + rng.Float64())
		return look{
			window: window{
				elapsed: elapsed, allowed: float64(limit) * elapsed, busy: running * elapsed, starved: elapsed * float64(min(queued, 1)),
				arrivals: arrivals, refusals: max(0, arrivals-ended), ended: ended, successes: ended * succeeds,
				company: ended * took * running, wasted: elapsed * wasted, took: ended * took, squares: ended * took * took * (1 + rng.ExpFloat64()),
			},
			running: int(running), idle: queued, flowing: queued, queued: queued, fixed: fixed,
		}
	}
}

func TestOddInputKeepsTheLawWithinItsBounds(t *testing.T) {
	t.Parallel()
	reasons := map[Reason]bool{}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		steps, err := ParseSteps(pick(rng, "auto", "auto", "tens", "all", "all-in", "30"))
		require.NoError(t, err)
		opts := Options{
			PerResource: true, FixedLimit: rng.IntN(4) == 0, MinWorkers: rng.IntN(3), MaxWorkers: pick(rng, 2, 200), Steps: steps,
			MaxDuration: pick(rng, 0, 0, time.Nanosecond, time.Second),
		}
		l, shares := newLaw(opts), []*share{{}, {}}
		for range 30 {
			next, ceiling, missing := oddLooks(rng), pick(rng, 0, 1, 1000), pick(rng, 0, 0, 1)
			for range rng.IntN(100) {
				now, workers := next(l.learned()), []member{{next(1), shares[0]}, {next(9), shares[1]}}
				relief := l.step(now, workers, Fleet{Ready: max(0, l.count.target-missing), Ceiling: ceiling})
				sound := l.count.target >= opts.MinWorkers && l.count.target <= opts.MaxWorkers
				if l.limit != nil {
					sound = sound && l.learned() >= 1 && l.learned() <= most && l.learnedFor(shares[0]) >= 0
					reasons[l.limit.reason] = true
				}
				reasons[l.count.reason] = true
				for _, figure := range []float64{l.load, l.traffic.demand, l.traffic.served, l.count.each, l.stall.usual, relief.idleAge} {
					sound = sound && figure >= 0 && !math.IsInf(figure, 0)
				}
				if !sound {
					require.Failf(t, "out of bounds", "seed %d: %+v after %+v", seed, l, now)
				}
			}
		}
	}
	for _, reason := range Reasons() {
		assert.True(t, reasons[reason] || reason == Idle || reason == NoRoom, "the input never led to %s", reason)
	}
}

func TestADecisionExplainsItself(t *testing.T) {
	d := Decision{Reason: Knee, PreviousLimit: 16, Limit: 9, Throughput: 200, Demand: 410.25, Latency: 44 * time.Millisecond, Queued: 7}
	assert.Equal(t, "limit 16 to 9: more at once adds no throughput (serving 200.0/s of 410.2/s in 44ms, 7 waiting)", d.Explain())
	d.Reason, d.PreviousWorkers, d.Workers, d.PerWorker = NoGain, 12, 8, 25
	assert.Equal(t, "workers 12 to 8: the added workers did not raise throughput "+
		"(serving 200.0/s of 410.2/s in 44ms, 7 waiting, a worker does 25.0/s)", d.Explain())
}
