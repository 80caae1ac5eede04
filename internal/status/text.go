package status

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	shownDecisions = 5
	barWidth       = 30
)

// WriteText writes the status for a terminal.
func (s Status) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "weir %s is %s, up %s\n", s.Version, s.state(), s.Now.Sub(s.Started).Round(time.Second))
	for _, pool := range s.Pools {
		fmt.Fprintf(out, "\nPool %s\n", pool.Name)
		if !pool.Background {
			pool.writeTraffic(out)
		}
		pool.writeWorkers(out)
		pool.writeThroughput(out)
		pool.writeDecisions(out, s.Now)
	}
	return out.Flush()
}

func (s Status) state() string {
	switch {
	case s.Draining:
		return "draining"
	case s.Ready:
		return "ready"
	}
	return "not ready"
}

func (p Pool) writeTraffic(w io.Writer) {
	if len(p.History) > 0 {
		m := Mean(p.History)
		fmt.Fprintf(w, "  last %d s\t%.1f/s served, %.1f/s refused, %.1f/s abandoned\n", len(p.History), m.Served, m.Refused, m.Abandoned)
		fmt.Fprintf(w, "  mean time\t%.1f ms in the queue, %.1f ms in the app\n", 1000*m.WaitSeconds, 1000*m.ServiceSeconds)
	}
	order := ""
	if p.NewestFirst {
		order = ", newest first"
	}
	fmt.Fprintf(w, "  now\t%d in flight, limit %d, %d queued%s\n", p.InFlight, p.Limit, p.Queued, order)
	fmt.Fprintf(w, "  load\t%.0f%%\n", 100*p.Load)
	fmt.Fprintf(w, "  requests\t%d\n", p.Requests)
	fmt.Fprintf(w, "  refused\t%s\n", tally(p.Refused))
	p.Jobs.write(w)
}

func (p Pool) writeWorkers(w io.Writer) {
	fmt.Fprintf(w, "\n  Workers: %d", len(p.Workers))
	if p.Spawned {
		fmt.Fprintf(w, ", target %d; exits: %s", p.TargetWorkers, tally(p.Exits))
	}
	fmt.Fprintln(w)
	for _, worker := range p.Workers {
		name, memory := worker.Address, ""
		if p.Spawned {
			name = "pid " + strconv.Itoa(worker.PID)
		}
		if worker.MemoryBytes > 0 {
			memory = "\t" + humanize.IBytes(worker.MemoryBytes)
		}
		fmt.Fprintf(w, "    %s\t%s\t%d in flight%s\n", name, worker.State, worker.InFlight, memory)
	}
}

func (p Pool) writeThroughput(w io.Writer) {
	best := 0.0
	for _, t := range p.Throughput {
		best = max(best, t.PerSecond)
	}
	if best == 0 {
		return
	}
	fmt.Fprintln(w, "\n  Throughput by", p.SizedBy)
	for _, t := range p.Throughput {
		fmt.Fprintf(w, "    %d\t%.1f/s\t%s\n", t.Size, t.PerSecond, strings.Repeat("#", int(barWidth*t.PerSecond/best)))
	}
}

func (p Pool) writeDecisions(w io.Writer, now time.Time) {
	if len(p.Decisions) > 0 {
		fmt.Fprintln(w, "\n  Latest decisions")
	}
	for _, d := range slices.Backward(p.Decisions[max(0, len(p.Decisions)-shownDecisions):]) {
		fmt.Fprintf(w, "    %s ago\t%s\n\t%s\n", now.Sub(d.At).Round(time.Second), d.Explanation, d.Figures)
	}
}

// tally lists the counts that are not zero.
func tally(counts map[string]uint64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			parts = append(parts, fmt.Sprint(counts[name], " ", name))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}
