// Package model imitates apps and their clients, for the scaler's simulation
// and for benchmarks. It only sleeps, so it runs alike in real time and in a
// [testing/synctest] bubble.
package model

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// An App shares its capacity equally among its requests. Up to its knee each runs
// at full speed. With n past a knee of K, the app as a whole does the work of
// K / (1 + thrash (n - K) / K). It finishes all that it starts.
type App struct {
	mu       sync.Mutex
	knee     float64
	thrash   float64
	progress float64 // the work that a request would have had, had it run since the start
	updated  time.Time
	running  jobs
	timer    *time.Timer
}

// NewApp returns an idle app.
func NewApp(knee int, thrash float64) *App {
	a := &App{knee: float64(knee), thrash: thrash, updated: time.Now()}
	a.timer = time.AfterFunc(time.Hour, func() { a.change(func() {}) })
	a.timer.Stop()
	return a
}

// SetKnee changes the app's capacity.
func (a *App) SetKnee(knee int) { a.change(func() { a.knee = float64(knee) }) }

// Serve returns when a request that needs this much work is done.
func (a *App) Serve(work time.Duration) {
	done := make(chan struct{})
	a.change(func() { heap.Push(&a.running, job{a.progress + float64(work), done}) })
	<-done
}

// change brings the app up to date, applies f and sets the timer for the next answer.
func (a *App) change(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	a.progress += float64(now.Sub(a.updated)) * a.speed()
	a.updated = now
	for len(a.running) > 0 && a.running[0].due <= a.progress {
		close(a.running[0].done)
		heap.Pop(&a.running)
	}
	if f(); len(a.running) > 0 {
		a.timer.Reset(time.Duration((a.running[0].due-a.progress)/a.speed()) + 1)
	}
}

func (a *App) speed() float64 {
	load := max(1, float64(len(a.running))/a.knee)
	return 1 / (load * (1 + a.thrash*(load-1)))
}

type job struct {
	due  float64 // in terms of App.progress
	done chan struct{}
}

// jobs is a heap, with the first to finish on top.
type jobs []job

func (h *jobs) Len() int           { return len(*h) }
func (h *jobs) Less(i, j int) bool { return (*h)[i].due < (*h)[j].due }
func (h *jobs) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }

func (h *jobs) Push(x any) {
	j, _ := x.(job)
	*h = append(*h, j)
}

func (h *jobs) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// Lognormal draws a duration with the given mean, whose logarithm has the
// standard deviation spread.
func Lognormal(rng *rand.Rand, mean time.Duration, spread float64) time.Duration {
	return time.Duration(float64(mean) * math.Exp(spread*rng.NormFloat64()-spread*spread/2))
}

// Exponential draws the time between Poisson arrivals at a rate a second.
func Exponential(rng *rand.Rand, rate float64) time.Duration {
	return time.Duration(rng.ExpFloat64() / rate * float64(time.Second))
}
