package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/internal/model"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// What waits inside the app cannot be put in order, so this holds only while the
// limit stays near the knee, from the flood's first moment on.
func TestAQuietTenantHardlyNoticesAFlood(t *testing.T) {
	t.Parallel()
	const threads, service = 16, 40 * time.Millisecond
	work := func(rng *rand.Rand) time.Duration { return model.Lognormal(rng, service, 0.15) }
	var shares []float64
	for seed := range uint64(max(5, *seeds)) {
		synctest.Test(t, func(*testing.T) {
			w := newWorld(seed, service, defaults())
			w.address(scaler.Options{}, threaded(threads, sleeping))
			prompt := make(chan bool, 10_000)
			w.running.Go(func() {
				for rng := rand.New(rand.NewPCG(seed, 0)); w.sleep(model.Exponential(rng, 100)); {
					work, due := work(rng), w.now()
					w.running.Go(func() {
						lease, err := w.pool.AcquireWith(context.Background(), limiter.Request{Tenant: "quiet"})
						served := err == nil && lease.Value(work)
						if lease.Release(); due > 3*time.Second {
							prompt <- served && w.now()-due < 2*service
						}
					})
				}
			})
			time.Sleep(3 * time.Second)
			w.arrive(steady(1000), work)
			time.Sleep(10 * time.Second)
			w.stop()
			share, all := 0.0, float64(len(prompt))
			for len(prompt) > 0 {
				if <-prompt {
					share += 1 / all
				}
			}
			shares = append(shares, share)
		})
	}
	slices.Sort(shares)
	t.Logf("under twice the usual latency: %.3f", shares)
	assert.Greater(t, shares[len(shares)/2], 0.975)
}
