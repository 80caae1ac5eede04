package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
)

// The app serves appSlots requests at once, and makes any others wait in line.
const (
	appSlots    = 16
	serviceTime = 40 * time.Millisecond
	capacity    = float64(appSlots * time.Second / serviceTime)

	floodRate = capacity * 10
	// lead is how long the quiet traffic runs before the flood joins it and the measuring begins.
	lead = 3 * time.Second
	// never is the latency of a request that was refused.
	never = time.Duration(math.MaxInt64)
)

// newApp takes serviceTime for a request, give or take up to spread.
func newApp(spread time.Duration) http.HandlerFunc {
	slots := make(chan struct{}, appSlots)
	return func(http.ResponseWriter, *http.Request) {
		slots <- struct{}{}
		time.Sleep(serviceTime - spread + rand.N(2*spread+1))
		<-slots
	}
}

// floods has a row for each way in which weir can tell the two kinds of traffic apart.
func (b bench) floods(ctx context.Context, length, spread time.Duration, quietRate float64) (rig.Table, error) {
	const tenants, priority = "WEIR_TENANT_HEADER=X-Tenant", "WEIR_PRIORITY_HEADER=Priority"
	fixed := fmt.Sprint("WEIR_CONCURRENCY=", appSlots)
	table := rig.Table{{"", "quiet: under twice the usual", "median, ms", "99th, ms", "all: served a second"}}
	var usual time.Duration
	for _, scene := range []struct {
		title    string
		flood    float64
		settings []string
	}{
		{"no flood", 0, nil},
		{"not told apart", floodRate, nil},
		{"tenants", floodRate, []string{tenants}},
		{"tenants, fixed limit", floodRate, []string{tenants, fixed}},
		{"priority", floodRate, []string{priority}},
		{"priority, fixed limit", floodRate, []string{priority, fixed}},
	} {
		quiet := &source{header: http.Header{"X-Tenant": {"quiet"}, "Priority": {"u=1"}}, rate: quietRate}
		flood := &source{header: http.Header{"X-Tenant": {"flood"}, "Priority": {"u=5"}}, rate: scene.flood}
		err := b.with(ctx, newApp(spread), scene.settings, func(weir *rig.Weir) error {
			began := time.Now()
			from, until := began.Add(lead), began.Add(lead+length)
			var group errgroup.Group
			group.Go(func() error { return quiet.send(ctx, weir.Addr, began, from, until) })
			group.Go(func() error { return flood.send(ctx, weir.Addr, from, from, until) })
			return group.Wait()
		})
		if err != nil {
			return table, fmt.Errorf("%s: %w", scene.title, err)
		}
		slices.Sort(quiet.latencies)
		if scene.flood == 0 {
			usual = quiet.percentile(50)
		}
		prompt, _ := slices.BinarySearch(quiet.latencies, 2*usual)
		table.Add(scene.title, fmt.Sprintf("%.1f%%", 100*float64(prompt)/float64(len(quiet.latencies))),
			milliseconds(quiet.percentile(50)), milliseconds(quiet.percentile(99)),
			fmt.Sprintf("%.0f", float64(quiet.served+flood.served)/length.Seconds()))
	}
	return table, nil
}

// A source sends requests at random times, however the earlier ones have fared.
type source struct {
	header http.Header
	rate   float64

	mu        sync.Mutex
	latencies []time.Duration // of those due in the measured time, counted from when they were due
	served    int             // answers of the app in the measured time
}

// send runs from start, measures from from, and returns when every request has its answer.
func (s *source) send(ctx context.Context, addr string, start, from, until time.Time) error {
	c := newClient(addr)
	defer c.CloseIdleConnections()
	random := rand.New(rand.NewPCG(1, uint64(s.rate)))
	group, ctx := errgroup.WithContext(ctx)
	for next := start; s.rate > 0 && next.Before(until) && ctx.Err() == nil; {
		due := next
		next = next.Add(time.Duration(random.ExpFloat64() / s.rate * float64(time.Second)))
		time.Sleep(time.Until(due))
		group.Go(func() error {
			served, err := c.get(ctx, s.header)
			now, latency := time.Now(), never
			s.mu.Lock()
			defer s.mu.Unlock()
			if served {
				latency = now.Sub(due)
			}
			if served && now.After(from) && now.Before(until) {
				s.served++
			}
			if !due.Before(from) {
				s.latencies = append(s.latencies, latency)
			}
			return err
		})
	}
	return group.Wait()
}

// percentile needs the latencies sorted.
func (s *source) percentile(p int) time.Duration { return s.latencies[len(s.latencies)*p/100] }

func milliseconds(d time.Duration) string {
	if d == never {
		return "refused"
	}
	return fmt.Sprintf("%.0f", d.Seconds()*1000)
}
