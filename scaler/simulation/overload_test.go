package simulation

import (
	"math/rand/v2"
	"time"

	"github.com/weir/weir/internal/model"
	"github.com/weir/weir/scaler"
)

const (
	settling = 20 * time.Second
	answers  = 500
)

// tuned lets the world run on, and returns its goodput as a share of what a knee
// allows, and its median latency in service times. A knee of 1 is allowed three
// where others are allowed two, and its figure is scaled to match.
func tuned(w *world, d draw, knee int) []float64 {
	from := w.now()
	s := w.score(from, w.await(settling, max(answers, 5*knee)))
	w.stop()
	allowed := 2 * d.service
	if knee == 1 {
		allowed = 3 * d.service
	}
	return []float64{s.goodput / float64(knee), 2 * float64(s.median) / float64(allowed)}
}

func overloaded(d draw, workers ...worker) *world {
	w := newWorld(d.seed, d.service, defaults())
	w.address(scaler.Options{}, workers...)
	w.arrive(steady(d.between(2, 4)*d.capacity()), d.work)
	return w
}

func overload(d draw) []float64 {
	w := overloaded(d, serving(d.app()))
	w.await(settling, answers)
	return tuned(w, d, d.knee)
}

func longOverload(d draw) []float64 {
	w := overloaded(d, serving(d.app()))
	from := w.await(30*time.Minute, answers)
	time.Sleep(5 * time.Minute)
	figures := tuned(w, d, d.knee)
	figures[0] = w.score(from, from+5*time.Minute).goodput / float64(d.knee)
	return figures
}

func threadPool(d draw) []float64 {
	w := overloaded(d, threaded(d.knee, sleeping))
	w.await(settling, answers)
	return tuned(w, d, d.knee)
}

func exponential(d draw) []float64 {
	w := newWorld(d.seed, d.service, defaults())
	w.address(scaler.Options{}, serving(d.app()))
	w.arrive(steady(d.between(2, 4)*d.capacity()), func(rng *rand.Rand) time.Duration {
		return model.Exponential(rng, 1/d.service.Seconds())
	})
	w.await(settling, answers)
	return tuned(w, d, d.knee)
}

// softKnee has one core, and spends the rest of each request waiting, so that its
// throughput nears the peak only gradually.
func softKnee(d draw) []float64 {
	core := model.NewApp(1, 0)
	w := overloaded(d, func(work time.Duration) bool {
		share := work / time.Duration(d.knee)
		time.Sleep(work - share)
		core.Serve(share)
		return true
	})
	w.await(settling, answers)
	return tuned(w, d, d.knee)
}

func capacityChanges(d draw, before, after int) []float64 {
	app := model.NewApp(before, d.thrash)
	w := newWorld(d.seed, d.service, defaults())
	w.address(scaler.Options{}, serving(app))
	load := d.between(2, 3)
	if before > after && d.IntN(2) == 0 {
		load = d.between(0.5, 0.7) // healthy until the fall
	}
	w.arrive(steady(load*float64(max(before, after))/d.service.Seconds()), d.work)
	w.await(settling+time.Duration(d.between(0, 10)*float64(time.Second)), max(2*answers, 20*before))
	app.SetKnee(after)
	w.await(10*time.Second, answers)
	return tuned(w, d, after)
}

func capacityFalls(d draw) []float64   { return capacityChanges(d, d.knee/4*4, d.knee/4) }
func capacityReturns(d draw) []float64 { return capacityChanges(d, d.knee/4, d.knee/4*4) }

// split returns the knees of two to four unequal apps, which add up to the draw's.
func (d draw) split() []int {
	knees := []int{d.knee}
	for range 1 + d.IntN(3) {
		part := max(1, int(float64(knees[0])*d.between(0.1, 0.5)))
		knees[0] -= part
		knees = append(knees, part)
	}
	return knees
}

// unequal allows each app its own 500 answers.
func unequal(d draw) []float64 {
	var workers []worker
	for _, knee := range d.split() {
		workers = append(workers, serving(model.NewApp(knee, d.thrash)))
	}
	w := overloaded(d, workers...)
	w.await(settling, answers*len(workers))
	return tuned(w, d, d.knee)
}

// oneSlower has two apps of one size, of which one takes up to three times as long.
func oneSlower(d draw) []float64 {
	slowness, slow := d.between(1.5, 3), serving(model.NewApp(d.knee/2, d.thrash))
	w := overloaded(d, serving(model.NewApp(d.knee/2, d.thrash)), func(work time.Duration) bool {
		return slow(time.Duration(slowness * float64(work)))
	})
	w.await(settling, 2*answers)
	return []float64{tuned(w, d, d.knee/2)[0] / (1 + 1/slowness)}
}

func addressedOnOneDatabase(d draw) []float64 {
	var workers []worker
	database := serving(d.app())
	for range d.split() {
		workers = append(workers, database)
	}
	w := overloaded(d, workers...)
	w.await(settling, answers)
	return tuned(w, d, d.knee)
}
