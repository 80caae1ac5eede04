package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
)

// The values of classHeader serve as two tenants, or as two urgencies.
const (
	classHeader = "X-Class"
	quiet, loud = "1", "6"
)

const (
	quietRate = capacity / 8
	calm      = 3 * time.Second
	settling  = 8 * time.Second // of flood, for a learned limit
	measured  = 15 * time.Second
	patience  = 2 * time.Second
	lost      = time.Duration(math.MaxInt64) // the latency of a request that was not served
)

type client struct {
	http.Client
	url    string
	served atomic.Int64
}

func newClient(url string) *client {
	return &client{Client: http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}, url: url}
}

func (c *client) get(ctx context.Context, class string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set(classHeader, class)
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d", response.StatusCode)
	}
	return err
}

// offer sends Poisson arrivals for a while. It returns the sorted latencies,
// each from when the request was due, of those that were due after skip. It adds
// to c.served the answers that came between skip and the last arrival.
func (c *client) offer(ctx context.Context, class string, rate float64, skip, length time.Duration) (latencies []time.Duration) {
	var requests sync.WaitGroup
	var mu sync.Mutex
	start := time.Now()
	for at := time.Duration(0); at < skip+length && ctx.Err() == nil; at += time.Duration(rand.ExpFloat64() / rate * float64(time.Second)) {
		due := start.Add(at)
		time.Sleep(time.Until(due))
		requests.Go(func() {
			latency := lost
			if c.get(ctx, class) == nil {
				latency = time.Since(due)
				if end := time.Since(start); skip <= end && end < skip+length {
					c.served.Add(1)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if due.Sub(start) >= skip {
				latencies = append(latencies, latency)
			}
		})
	}
	requests.Wait()
	slices.Sort(latencies)
	return latencies
}

// contend returns the cells that describe the quiet client, alone and beside the flood.
func contend(ctx context.Context, url string) []string {
	few, many := newClient(url), newClient(url)
	defer few.CloseIdleConnections()
	defer many.CloseIdleConnections()
	alone := few.offer(ctx, quiet, quietRate, 0, calm)
	few.served.Store(0)
	var flood sync.WaitGroup
	flood.Go(func() { many.offer(ctx, loud, 10*capacity, settling, measured) })
	beside := few.offer(ctx, quiet, quietRate, settling, measured)
	flood.Wait()
	if ctx.Err() != nil {
		return make([]string, 4)
	}

	usual := rig.Median(alone)
	quick, _ := slices.BinarySearch(beside, 2*usual)
	return []string{
		describe(usual),
		describe(beside[len(beside)*99/100]),
		fmt.Sprintf("%.1f%%", 100*float64(quick)/float64(len(beside))),
		fmt.Sprintf("%.0f", float64(few.served.Load()+many.served.Load())/measured.Seconds()),
	}
}

func describe(latency time.Duration) string {
	if latency == lost {
		return "not served"
	}
	return fmt.Sprintf("%d ms", latency.Milliseconds())
}

// manyTenants prints weir's memory as each request comes from a new tenant.
func manyTenants(ctx context.Context, weir *rig.Weir) error {
	c := newClient("http://" + weir.Addr)
	var tenants atomic.Int64
	for _, goal := range []int64{250_000, 500_000, 750_000, 1_000_000} {
		group, ctx := errgroup.WithContext(ctx)
		for range 16 {
			group.Go(func() (err error) {
				for err == nil && tenants.Load() < goal {
					err = c.get(ctx, strconv.FormatInt(tenants.Add(1), 10))
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		memory, err := weir.Memory()
		if err != nil {
			return err
		}
		fmt.Printf("after %d tenants: %.1f MiB\n", goal, float64(memory)/(1<<20))
	}
	return nil
}
