package worker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// lose notes the loss of n workers that started together, when the last delay
// was over, and lived for a moment.
func lose(c *crashes, n int, successes int64) time.Duration {
	time.Sleep(c.delay() + time.Millisecond)
	w := &Worker{born: time.Now()}
	w.conduct.successes.Store(successes)
	for range n {
		time.Sleep(time.Millisecond)
		c.note(w)
	}
	return c.delay()
}

func TestRestartsBackOffFromTheSecondCrashInARow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c crashes
		for _, ms := range []time.Duration{0, 100, 200, 400, 800, 1600, 3200, 6400} {
			assert.Equal(t, ms*time.Millisecond, lose(&c, 8, 0))
		}
		for range 100 {
			assert.Equal(t, maxBackoff, lose(&c, 1, 0))
		}
		assert.Zero(t, lose(&c, 1, 1), "a worker that has served is replaced at once")
	})
}

func TestAllowancesAreSpreadJustUnderTheSettings(t *testing.T) {
	opts := Options{MaxRequests: 1000, MaxAge: 1000, MaxMemory: 1000}
	seen := map[allowance]bool{}
	for range 1000 {
		a := opts.allowance()
		seen[a] = true
		for _, n := range []int64{a.requests, int64(a.age), int64(a.memory)} {
			assert.InDelta(t, 950, n, 50)
		}
	}
	assert.Greater(t, len(seen), 50)
	assert.Equal(t, allowance{requests: 1}, (&Options{MaxRequests: 1}).allowance())
}
