package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir/weir/bench/internal/rig"
)

const (
	// settle outlasts weir's idle connections to its workers.
	settle = 1500 * time.Millisecond
	// heapSlack allows for what grows up to a bound, such as the page's history.
	// Over a million requests it is about a byte for each.
	heapSlack = 1 << 20
	// maxSpares is the proxy's own bound on them.
	maxSpares = 256
)

// resources is what weir holds while it is idle.
type resources struct {
	goroutines, descriptors, processes, heap int
	// spares are goroutines that the proxy keeps for reuse, and are counted apart.
	spares   int
	resident uint64
}

func measure(ctx context.Context, weir *rig.Weir) (r resources, err error) {
	if err := weir.AwaitIdle(ctx, minWorkers); err != nil {
		return r, err
	}
	time.Sleep(settle)
	if err := weir.AwaitIdle(ctx, minWorkers); err != nil {
		return r, err
	}
	for range 2 { // the second collection empties the sync.Pools
		if r.heap, err = profile(ctx, weir, "heap?gc=1&debug=1", `# HeapAlloc = (\d+)`); err != nil {
			return r, err
		}
	}
	proc, err := procfs.NewProc(weir.Pid)
	if err != nil {
		return r, err
	}
	// The least of a few looks leaves out what lives only for a moment.
	for look := range 5 {
		time.Sleep(20 * time.Millisecond)
		goroutines, err := profile(ctx, weir, "goroutine?debug=1", `total (\d+)`)
		if err != nil {
			return r, err
		}
		// One that is stuck in a request has other calls above this one.
		if r.spares, err = profile(ctx, weir, "goroutine?debug=1", `(?m)^(\d+) @.*\n#.*\(\*crew\)\.toil`); err != nil {
			return r, err
		}
		goroutines -= r.spares
		descriptors, err := proc.FileDescriptorsLen()
		if err != nil {
			return r, err
		}
		if look == 0 {
			r.goroutines, r.descriptors = goroutines, descriptors
		}
		r.goroutines, r.descriptors = min(r.goroutines, goroutines), min(r.descriptors, descriptors)
	}
	r.processes = len(children(weir.Pid))
	r.resident, err = weir.Memory()
	return r, err
}

// profile returns a number from one of weir's profiles.
func profile(ctx context.Context, weir *rig.Weir, name, pattern string) (int, error) {
	text, err := weir.Admin(ctx, "/debug/pprof/"+name)
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		return 0, fmt.Errorf("the profile %s has no %q", name, pattern)
	}
	return strconv.Atoi(string(found[1]))
}

func (r resources) leaks(before resources) (faults []error) {
	check := func(name string, before, after, slack int) {
		if after > before+slack {
			faults = append(faults, fmt.Errorf("%s rose from %d to %d", name, before, after))
		}
	}
	check("goroutines", before.goroutines, r.goroutines, 0)
	check("spare goroutines", 0, r.spares, maxSpares)
	check("descriptors", before.descriptors, r.descriptors, 0)
	check("processes", before.processes, r.processes, 0)
	check("the live heap", before.heap, r.heap, heapSlack)
	return faults
}

func (r resources) row(title string) []string {
	return []string{
		title, fmt.Sprint(r.goroutines), fmt.Sprint(r.spares), fmt.Sprint(r.descriptors), fmt.Sprint(r.processes),
		fmt.Sprintf("%.2f", float64(r.heap)/(1<<20)), fmt.Sprintf("%.1f", float64(r.resident)/(1<<20)),
	}
}
