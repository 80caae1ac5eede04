package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

const (
	memoryCap    = 256 << 20
	slowestProbe = 100 * time.Millisecond
	leastShare   = 0.9
)

// figures are what a run measured.
type figures struct {
	duration       time.Duration
	memory, queued uint64 // the peaks of weir's own, and of the bytes in its sockets
	cpu            time.Duration
	probes         []time.Duration
	tally
}

func (f *figures) share() float64 {
	return float64(f.Outcomes[served]) / (capacity * f.duration.Seconds())
}

func (f *figures) check() error {
	var misses []error
	if slowest := slices.Max(f.probes); slowest > slowestProbe {
		misses = append(misses, fmt.Errorf("a probe took %v", slowest))
	}
	if f.share() < leastShare {
		misses = append(misses, fmt.Errorf("ordinary clients got %.1f%% of the app's capacity", 100*f.share()))
	}
	if f.Outcomes[failed] > 0 {
		misses = append(misses, fmt.Errorf("%d ordinary requests got neither their answer nor a refusal", f.Outcomes[failed]))
	}
	return errors.Join(misses...)
}

func (f *figures) String() string {
	const mebibyte = 1 << 20
	table := rig.Table{{"", "measured", "goal"}}
	table.Add("weir's peak resident memory", fmt.Sprint(f.memory/mebibyte, " MiB"), fmt.Sprint("under ", memoryCap/mebibyte, " MiB"))
	table.Add("most bytes in its sockets, which the kernel holds", fmt.Sprint(f.queued/mebibyte, " MiB"), "")
	table.Add("its CPU", fmt.Sprintf("%.2f cores", f.cpu.Seconds()/f.duration.Seconds()), "")
	table.Add(fmt.Sprint("slowest of ", len(f.probes), " probes"), slices.Max(f.probes).Round(time.Millisecond).String(), fmt.Sprint("within ", slowestProbe))
	table.Add("ordinary clients' share of the app's capacity", fmt.Sprintf("%.1f%%", 100*f.share()), fmt.Sprintf("at least %.0f%%", 100*leastShare))
	return fmt.Sprintf("%s\nOrdinary requests:\n%s\nConnections made that:\n%s", table, listed(f.Outcomes), listed(f.Connections))
}

func listed(counts map[string]int) string {
	var list strings.Builder
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&list, "%9d %s\n", counts[key], key)
	}
	return list.String()
}
