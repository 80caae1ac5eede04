package demo

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// patience is how long a client waits for its answer.
const patience = 2 * time.Second

// A tally is what clients saw.
type tally struct {
	served, refused, failed int
	latencies               []time.Duration // of those served
}

func (t tally) total() int { return t.served + t.refused + t.failed }

func (t tally) median() time.Duration {
	if len(t.latencies) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t.latencies))[len(t.latencies)/2]
}

func (t *tally) add(other tally) {
	t.served += other.served
	t.refused += other.refused
	t.failed += other.failed
	t.latencies = append(t.latencies, other.latencies...)
}

// clients arrive at random, and do not slow down when answers do.
type clients struct {
	url      string
	http     http.Client
	requests sync.WaitGroup

	mu   sync.Mutex
	seen tally
}

func newClients(url string) *clients {
	return &clients{url: url, http: http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 500}}}
}

// arrive starts requests at a mean rate a second, until ctx ends.
func (c *clients) arrive(ctx context.Context, rate float64) {
	for due := time.Now(); ; {
		due = due.Add(time.Duration(rand.ExpFloat64() / rate * float64(time.Second)))
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(due)):
			c.requests.Go(func() {
				outcome := c.request()
				c.mu.Lock()
				defer c.mu.Unlock()
				c.seen.add(outcome)
			})
		}
	}
}

func (c *clients) request() tally {
	start := time.Now()
	response, err := c.http.Get(c.url)
	if err != nil {
		return tally{failed: 1}
	}
	defer response.Body.Close()
	switch _, err := io.Copy(io.Discard, response.Body); {
	case err == nil && response.StatusCode == http.StatusOK:
		return tally{served: 1, latencies: []time.Duration{time.Since(start)}}
	case response.StatusCode == http.StatusServiceUnavailable:
		return tally{refused: 1}
	}
	return tally{failed: 1}
}

// take returns what was seen since the last call.
func (c *clients) take() (seen tally) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen, c.seen = c.seen, tally{}
	return seen
}
