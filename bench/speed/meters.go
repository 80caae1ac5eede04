package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// A meter takes a path's figure from one turn.
type meter struct {
	unit string
	read func(context.Context, turn) (sample, error)
	// fresh gives each turn a new process, and once makes one round enough.
	fresh, once bool
}

// A turn is one peer's go at a path.
type turn struct {
	*server
	traffic
	bench   *bench
	seconds int
}

func (t turn) length() time.Duration { return time.Duration(t.seconds) * time.Second }

// A sample is the figure of a turn, and the rate of its load if it had one.
type sample struct{ figure, perSecond float64 }

func cpu() meter { return cpuUnder(wrk) }

// cpuUnder divides the proxy's CPU time by the requests that the load got answered.
func cpuUnder(load load) meter {
	return meter{unit: "µs", read: func(ctx context.Context, t turn) (sample, error) {
		before, beforeErr := t.CPU()
		r, err := load(ctx, t)
		after, afterErr := t.CPU()
		return cost(after-before, r.Requests*max(t.pieces, 1), time.Duration(r.Microseconds)*time.Microsecond), errors.Join(err, beforeErr, afterErr)
	}}
}

func cost(cpu time.Duration, requests int, elapsed time.Duration) sample {
	return sample{float64(cpu.Microseconds()) / float64(requests), float64(requests) / elapsed.Seconds()}
}

// refusals is cpu while the proxy's limit is full.
func refusals() meter {
	m := cpu()
	return meter{unit: m.unit, read: func(ctx context.Context, t turn) (sample, error) {
		release, err := t.bench.app.occupy(ctx, t.site)
		if err != nil {
			return sample{}, err
		}
		defer release()
		t.refusal = true
		if err := t.try(ctx, t.site); err != nil {
			return sample{}, err
		}
		return m.read(ctx, t)
	}}
}

// steadyCPU is cpu for thousands of clients. It leaves out the time in which they
// connect, and so has the backend count the requests. Its turns are fresh, since
// the connections that several proxies kept would be too many for the backend.
func steadyCPU() meter {
	return meter{unit: "µs", fresh: true, read: func(ctx context.Context, t turn) (sample, error) {
		const rampSeconds, margin = 2, 100 * time.Millisecond
		window := t.length()
		t.seconds += rampSeconds
		var group errgroup.Group
		group.Go(func() error {
			_, err := wrk(ctx, t)
			return err
		})
		var cpu [2]time.Duration
		var requests [2]int
		var errs [4]error
		for i, pause := range []time.Duration{rampSeconds*time.Second - margin, window} {
			time.Sleep(pause)
			requests[i], errs[i] = t.bench.backendRequests()
			cpu[i], errs[2+i] = t.CPU()
		}
		return cost(cpu[1]-cpu[0], requests[1]-requests[0], window), errors.Join(append(errs[:], group.Wait())...)
	}}
}

// backendRequests reads the count of nginx's stub_status.
func (b *bench) backendRequests() (requests int, _ error) {
	resp, err := http.Get(b.backend.url() + "/status")
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err == nil {
		var other int
		_, err = fmt.Sscanf(string(text), "Active connections: %d \nserver accepts handled requests\n %d %d %d", &other, &other, &other, &requests)
	}
	return requests, err
}

// addedLatency is the median time of a request through the proxy, less that of one straight to the backend.
func addedLatency() meter {
	return meter{unit: "µs", read: func(ctx context.Context, t turn) (sample, error) {
		through, err := wrk(ctx, t)
		direct, directErr := t.bench.directLatency()
		return sample{figure: float64(through.MedianLatency - direct)}, errors.Join(err, directErr)
	}}
}
