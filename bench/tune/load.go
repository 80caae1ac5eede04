package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/model"
)

const (
	// patience is how long a client waits, from when its request was due.
	patience = time.Second
	// loopPatience is that of a client in a loop, which waits its turn.
	loopPatience = 30 * time.Second
)

// A result is one cell's run.
type result struct {
	// Scored sums up the scored period, and Seconds has each second of the whole run.
	Scored  summary
	Seconds []summary
}

// A summary describes the requests that were due in a period.
type summary struct {
	Offered, Goodput float64 // a second
	Median           float64 // the latency of those that were served, in seconds
	Limit, Workers   float64
}

// A load sends requests to one address, and keeps their fates by the second in which they were due.
type load struct {
	client *http.Client
	url    string
	start  time.Time

	mu      sync.Mutex
	seconds []second
}

type second struct {
	offered        int
	latencies      []float64
	limit, workers int
}

func newTransport() *http.Transport {
	// A dial outlives its request, and thousands would pile up at a server whose backlog is full.
	dialer := &net.Dialer{Timeout: 2 * patience}
	return &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: 2000, IdleConnTimeout: time.Second}
}

// measure puts a's load on addr.
func measure(ctx context.Context, a app, addr string, inspect func() (int, int, error)) (result, error) {
	l := &load{client: &http.Client{Transport: newTransport()}, url: "http://" + addr + "/", seconds: make([]second, a.to)}
	defer l.client.CloseIdleConnections()
	if err := l.get(ctx, time.Now().Add(loopPatience)); err != nil {
		return result{}, fmt.Errorf("the first request: %w", err)
	}

	l.start = time.Now()
	end := l.start.Add(time.Duration(a.to) * time.Second)
	var clients sync.WaitGroup
	for range a.clients {
		clients.Go(func() {
			for due := time.Now(); due.Before(end) && ctx.Err() == nil; due = time.Now() {
				l.send(ctx, due, loopPatience)
			}
		})
	}
	clients.Go(func() {
		rng := rand.New(rand.NewPCG(2, 2))
		for due := l.start; a.rate > 0 && due.Before(end) && ctx.Err() == nil; due = due.Add(model.Exponential(rng, a.rate)) {
			time.Sleep(time.Until(due))
			clients.Go(func() { l.send(ctx, due, patience) })
		}
	})
	var err error
	for i := 0; i < a.to && inspect != nil && err == nil; i++ {
		time.Sleep(time.Until(l.start.Add(time.Duration(i+1) * time.Second)))
		l.seconds[i].limit, l.seconds[i].workers, err = inspect()
	}
	clients.Wait()
	if ctx.Err() != nil {
		err = ctx.Err()
	}

	r := result{Scored: summarise(l.seconds[a.from:])}
	for period := range slices.Chunk(l.seconds, 1) {
		r.Seconds = append(r.Seconds, summarise(period))
	}
	return r, err
}

func (l *load) send(ctx context.Context, due time.Time, patience time.Duration) {
	err := l.get(ctx, due.Add(patience))
	latency := time.Since(due)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.seconds[due.Sub(l.start)/time.Second]
	if s.offered++; err == nil && latency <= patience {
		s.latencies = append(s.latencies, latency.Seconds())
	}
}

func (l *load) get(ctx context.Context, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.url, nil)
	if err != nil {
		return err
	}
	response, err := l.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("got %s", response.Status)
	}
	return err
}

func summarise(period []second) summary {
	var sum summary
	var latencies []float64
	n := float64(len(period))
	for _, s := range period {
		latencies = append(latencies, s.latencies...)
		sum.Offered += float64(s.offered) / n
		sum.Limit += float64(s.limit) / n
		sum.Workers += float64(s.workers) / n
	}
	if sum.Goodput = float64(len(latencies)) / n; sum.Goodput > 0 {
		sum.Median = rig.Median(latencies)
	}
	return sum
}
