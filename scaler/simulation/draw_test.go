package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/internal/model"
)

// A draw is an app taken at random.
type draw struct {
	*rand.Rand
	seed           uint64
	knee           int
	thrash, spread float64
	service        time.Duration // the mean
}

// bounds are the ranges of a draw. An app that could serve more than rate a
// second is drawn again, which keeps the simulation cheap.
type bounds struct {
	knees    [2]float64
	services [2]time.Duration
	rate     float64
}

func newDraw(seed uint64, b bounds) draw {
	d := draw{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}
	for d.knee == 0 || d.capacity() > min(b.rate, *fastest) {
		d.knee = int(math.Round(d.scale(b.knees[0], b.knees[1])))
		d.service = time.Duration(d.scale(float64(b.services[0]), float64(b.services[1])))
	}
	d.thrash, d.spread = d.between(0, 0.3), d.between(0, 1)
	return d
}

func (d draw) between(least, most float64) float64 { return least + (most-least)*d.Float64() }

// scale draws evenly among orders of magnitude.
func (d draw) scale(least, most float64) float64 {
	return math.Exp(d.between(math.Log(least), math.Log(most)))
}

func (d draw) capacity() float64 { return float64(d.knee) / d.service.Seconds() }

func (d draw) app() *model.App { return model.NewApp(d.knee, d.thrash) }

func (d draw) work(rng *rand.Rand) time.Duration { return model.Lognormal(rng, d.service, d.spread) }

func (d draw) String() string {
	return fmt.Sprintf("seed %d: knee %d, thrash %.2f, service %v, spread %.2f",
		d.seed, d.knee, d.thrash, d.service.Round(100*time.Microsecond), d.spread)
}
