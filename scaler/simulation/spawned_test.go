package simulation

import (
	"math"
	"time"

	"github.com/weir/weir/scaler"
)

func spawned(d draw, startup time.Duration, create func() worker) *world {
	w := newWorld(d.seed, d.service, defaults())
	w.spawn(&fleet{startup: startup, create: create}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
	return w
}

func (d draw) startup() time.Duration { return time.Duration(d.scale(0.2, 2) * float64(time.Second)) }

func singleThreaded() worker { return threaded(1, sleeping) }

func closedLoopSpawned(startup time.Duration) func(draw) []float64 {
	return func(d draw) []float64 {
		w := spawned(d, startup, singleThreaded)
		w.loop(d.knee, d.work)
		return inTurn(w, d.knee)
	}
}

// from25s returns the score and the mean workers of the 25 s that follow the first 25 s.
func from25s(w *world) (score, float64) {
	const period = 25 * time.Second
	time.Sleep(period)
	workers := w.fleet.meanWorkers(period)
	time.Sleep(w.patience)
	w.stop()
	return w.score(period, 2*period), workers
}

// keepsUp offers the load that keeps a knee's worth of workers busy.
func keepsUp(w *world, d draw) []float64 {
	w.arrive(steady(d.capacity()), d.work)
	s, workers := from25s(w)
	return []float64{s.served, workers / float64(d.knee)}
}

func ioBound(d draw) []float64 { return keepsUp(spawned(d, d.startup(), singleThreaded), d) }

func fixedConcurrency(d draw) []float64 {
	w := newWorld(d.seed, d.service, defaults())
	w.spawn(&fleet{startup: d.startup(), slots: 1, create: singleThreaded}, scaler.Options{MinWorkers: 1, MaxWorkers: 64})
	return keepsUp(w, d)
}

func fromZero(d draw) []float64 {
	w := newWorld(d.seed, d.service, defaults())
	w.spawn(&fleet{startup: d.startup(), create: singleThreaded}, scaler.Options{MaxWorkers: 64})
	return keepsUp(w, d)
}

// coldWorkers are five times slower for their first few seconds.
func coldWorkers(d draw) []float64 {
	warmUp := time.Duration(d.between(1, 5) * float64(time.Second))
	return keepsUp(spawned(d, d.startup(), func() worker {
		born := time.Now()
		return threaded(1, func(work time.Duration) bool {
			if time.Since(born) < warmUp {
				work *= 5
			}
			return sleeping(work)
		})
	}), d)
}

func sharedBottleneck(d draw) []float64 {
	database := serving(d.app())
	w := spawned(d, d.startup(), func() worker { return threaded(1, database) })
	w.arrive(steady(d.between(2, 3)*d.capacity()), d.work)
	s, workers := from25s(w)
	return []float64{s.goodput / float64(d.knee), workers / float64(d.knee)}
}

// day squeezes a day's curve into an hour, with a minute's burst of half as much
// again every ten minutes.
func day(startup time.Duration) func(draw) []float64 {
	return func(d draw) []float64 {
		const length, warmUp = time.Hour, time.Minute
		need := func(at time.Duration) float64 {
			workers := float64(d.knee) * (0.6 - 0.4*math.Cos(2*math.Pi*float64(at)/float64(length)))
			if at%(10*time.Minute) > 9*time.Minute {
				workers *= 1.5
			}
			return workers
		}
		w := spawned(d, startup, singleThreaded)
		w.patience = 10 * time.Second
		w.arrive(func() float64 { return need(w.now()) / d.service.Seconds() }, d.work)
		time.Sleep(warmUp)
		workers, ideal := w.fleet.meanWorkers(length), 0.0
		for at := warmUp; at < warmUp+length; at += time.Second {
			ideal += math.Ceil(1.25*need(at)) / length.Seconds()
		}
		w.stop()
		return []float64{workers / ideal, 1 - w.score(warmUp, warmUp+length).served}
	}
}
