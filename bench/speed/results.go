package main

import (
	"fmt"

	"github.com/weir/weir/bench/internal/rig"
)

// results has a row for each path, and a column for each peer.
type results struct {
	costs, rates rig.Table
	failures     []error
}

func newResults(peers []peer) *results {
	heading := []string{"path"}
	for _, p := range peers {
		heading = append(heading, p.title)
	}
	return &results{costs: rig.Table{heading}, rates: rig.Table{heading}}
}

func (r *results) add(path path, contestants []*contestant) {
	costs, rates := []string{path.title + ", " + path.meter.unit}, []string{path.title}
	loaded := false
	for _, c := range contestants {
		costs = append(costs, c.median("%.1f", func(s sample) float64 { return s.figure }))
		rates = append(rates, c.median("%.0f", func(s sample) float64 { return s.perSecond }))
		loaded = loaded || len(c.samples) > 0 && c.samples[0].perSecond > 0
		if c.err != nil {
			r.failures = append(r.failures, fmt.Errorf("%s, %s: %w", path.name, c.title, c.err))
		}
	}
	if r.costs.Add(costs...); loaded {
		r.rates.Add(rates...)
	}
}

// median is blank for a peer that sat out.
func (c *contestant) median(format string, of func(sample) float64) string {
	var values []float64
	for _, s := range c.samples {
		values = append(values, of(s))
	}
	switch {
	case c.err != nil:
		return "failed"
	case values == nil:
		return ""
	}
	return fmt.Sprintf(format, rig.Median(values))
}
