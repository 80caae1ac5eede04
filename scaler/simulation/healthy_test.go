package simulation

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// lasting returns d, or the time for that many arrivals at a rate if that is longer.
func lasting(d time.Duration, arrivals, rate float64) time.Duration {
	return max(d, time.Duration(arrivals/rate*float64(time.Second)))
}

// againstNoProxy returns what is served with the scaler, as a share of what is without.
func againstNoProxy(d draw, run func(*world, scaler.Options) float64) []float64 {
	served := run(newWorld(d.seed, d.service, defaults()), scaler.Options{})
	if served < 1 {
		// The cap only bounds the memory that an app's collapse takes.
		alone := run(newWorld(d.seed, d.service, limiter.Options{Limit: 5000}), scaler.Options{FixedLimit: true})
		served = min(1, (served+1e-9)/(alone+1e-9)) // both may be zero
	}
	return []float64{served}
}

func healthy(d draw) []float64 {
	load := d.between(0.1, 0.7)
	return againstNoProxy(d, func(w *world, opts scaler.Options) float64 {
		w.address(opts, serving(d.app()))
		w.arrive(steady(load*d.capacity()), d.work)
		to := w.await(lasting(2*settling, 2*answers, load*d.capacity()), 0)
		w.stop()
		return w.score(10*time.Second, to).served
	})
}

// healthyStart has up to 1,000 in flight, and clients that wait only four service times.
func healthyStart(d draw) []float64 {
	return againstNoProxy(d, func(w *world, opts scaler.Options) float64 {
		w.patience = max(time.Second, 4*d.service)
		w.address(opts, serving(d.app()))
		w.arrive(steady(0.7*d.capacity()), d.work)
		time.Sleep(10*time.Second + w.patience)
		w.stop()
		return w.score(0, 10*time.Second).served
	})
}

// afterALull is healthyStart after a minute with only a request a second: health checks, or real ones.
func afterALull(d draw) []float64 {
	early := []time.Duration{time.Millisecond, d.service}[d.IntN(2)]
	return againstNoProxy(d, func(w *world, opts scaler.Options) float64 {
		w.patience = max(time.Second, 4*d.service)
		w.address(opts, serving(d.app()))
		for w.now() < time.Minute {
			w.call(early, w.patience)
			time.Sleep(time.Second)
		}
		from := w.now()
		w.arrive(steady(0.7*d.capacity()), d.work)
		time.Sleep(10*time.Second + w.patience)
		w.stop()
		return w.score(from, from+10*time.Second).served
	})
}

func getsSlower(d draw) []float64 {
	load := d.between(0.3, 0.7)
	return againstNoProxy(d, func(w *world, opts scaler.Options) float64 {
		app, slowness := d.app(), atomic.Int64{}
		slowness.Store(1)
		w.patience = max(time.Second, 4*20*d.service)
		w.address(opts, serving(app))
		w.arrive(steady(load*d.capacity()), func(rng *rand.Rand) time.Duration { return time.Duration(slowness.Load()) * d.work(rng) })
		from := w.await(lasting(settling, answers, load*d.capacity()), 0)
		slowness.Store(4)
		app.SetKnee(4 * d.knee)
		to := w.await(lasting(settling, 2*answers, load*d.capacity()), 0)
		w.stop()
		return w.score(from, to).served
	})
}

func mixed(d draw) []float64 {
	slowShare, load := d.scale(0.01, 0.5), d.between(0.3, 0.7)
	rate := min(*fastest, load*float64(d.knee)/(0.5*slowShare+0.002))
	d.service = 250 * time.Millisecond // for the clients' patience
	return againstNoProxy(d, func(w *world, opts scaler.Options) float64 {
		w.address(opts, serving(d.app()))
		w.arrive(steady(rate), func(rng *rand.Rand) time.Duration {
			if rng.Float64() < slowShare {
				return 500 * time.Millisecond
			}
			return 2 * time.Millisecond
		})
		to := w.await(lasting(2*settling, 2*answers, rate), 0)
		w.stop()
		return w.score(10*time.Second, to).served
	})
}

// besideHeld has hundreds of clients that each hold a request open for half a
// minute, from the start or from later on, beside a healthy load. The proxy tells
// the pool that they are idle after a while, if they are streams.
func besideHeld(idleAfter time.Duration) func(draw) []float64 {
	return func(d draw) []float64 {
		later, clients := time.Duration(d.IntN(2))*settling, 100+d.IntN(400)
		return againstNoProxy(d, func(w *world, opts scaler.Options) float64 {
			w.address(opts, serving(d.app()))
			w.arrive(steady(0.5*d.capacity()), d.work)
			from := w.await(later, 0)
			for range clients {
				hold := time.Duration((20 + 20*w.rng.Float64()) * float64(time.Second))
				w.running.Go(func() { w.hold(hold, idleAfter) })
			}
			to := w.await(2*time.Minute, 0)
			w.stop()
			return w.score(from+10*time.Second, to).served
		})
	}
}

// hold keeps a request open for d at a time, until the world stops.
func (w *world) hold(d, idleAfter time.Duration) {
	for w.ctx.Err() == nil {
		if lease, err := w.pool.Acquire(w.ctx); err == nil {
			silence := time.AfterFunc(idleAfter, func() { lease.SetIdle(true) })
			time.Sleep(d)
			silence.Stop()
			lease.Release()
		}
	}
}

func closedLoop(d draw) []float64 {
	clients := int(d.scale(2, 500))
	clients = max(2, min(clients, int(5*d.capacity()))) // a turn comes well within the queue's timeout
	w := newWorld(d.seed, d.service, defaults())
	w.address(scaler.Options{}, serving(d.app()))
	w.loop(clients, d.work)
	return inTurn(w, min(clients, d.knee))
}

// inTurn returns the throughput after 30 s as a share of what is possible, and the share refused.
func inTurn(w *world, possible int) []float64 {
	from := w.await(30*time.Second, 0)
	to := w.await(settling, answers)
	w.stop()
	return []float64{w.score(from, to).goodput / float64(possible), 1 - w.score(0, to).served}
}

func burst(d draw) []float64 {
	w := newWorld(d.seed, d.service, defaults())
	w.address(scaler.Options{}, serving(d.app()))
	for range min(1000, int(15*d.capacity())) {
		work := d.work(w.rng)
		w.running.Go(func() { w.call(work, time.Hour) })
	}
	time.Sleep(time.Minute)
	w.stop()
	return []float64{1 - w.score(0, time.Minute).served}
}
