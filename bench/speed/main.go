// Speed measures the CPU time that weir and its peers spend on a request.
//
//	go run -C bench ./speed -paths all
//
// The proxy has the first core to itself, while wrk and an nginx backend share
// the second. The peers take turns, and each figure is the median of the rounds.
// A wrong answer or a socket error fails the run.
//
// It needs Linux, with taskset, wrk and nginx on PATH, and haproxy, traefik and
// caddy if they are among the peers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/bench/internal/rig"
)

func main() {
	var opts options
	flag.StringVar(&opts.paths, "paths", "get", "all, or a list of: "+names(allPaths()))
	flag.StringVar(&opts.peers, "peers", "all", "all, or a list of: "+names(allPeers()))
	flag.IntVar(&opts.rounds, "rounds", 5, "turns of each peer on each path")
	flag.IntVar(&opts.seconds, "seconds", 3, "length of a turn")
	flag.StringVar(&opts.weir, "weir", "", "absolute path of a weir binary, in place of building this checkout")
	flag.Parse()
	rig.Main(opts.run)
}

type options struct {
	paths, peers    string
	rounds, seconds int
	weir            string
}

func (o options) run(ctx context.Context, dir string) error {
	paths, pathsErr := choose("path", o.paths, allPaths())
	peers, peersErr := choose("peer", o.peers, allPeers())
	if err := errors.Join(pathsErr, peersErr); err != nil {
		return err
	}
	if o.rounds < 1 || o.seconds < 1 || flag.NArg() > 0 {
		return errors.New("-rounds and -seconds must be at least 1, and there are no other arguments than flags")
	}
	b, err := newBench(ctx, dir, o, peers)
	if err != nil {
		return err
	}
	defer b.close()

	heading := []string{"path"}
	for _, p := range peers {
		heading = append(heading, p.title)
	}
	costs, rates := rig.Table{heading}, rig.Table{heading}
	for _, path := range paths {
		samples, err := b.compare(ctx, path)
		if err != nil {
			return err
		}
		if path.idle {
			costs.Add(row(path.title+", MiB", "%.1f", samples, func(s sample) float64 { return s.mebibytes })...)
			continue
		}
		costs.Add(row(path.title+", µs", "%.1f", samples, func(s sample) float64 { return s.microseconds })...)
		rates.Add(row(path.title, "%.0f", samples, func(s sample) float64 { return s.perSecond })...)
	}
	if len(rates) > 1 {
		fmt.Printf("\nRequests a second, which the load's core may bound:\n\n%s", rates)
	}
	fmt.Printf("\nThe proxy's own cost, median of %d rounds of %d s:\n\n%s", o.rounds, o.seconds, costs)
	return nil
}

// row gives the median of one figure for each peer, or a blank for one that sat out.
func row(title, format string, byPeer [][]sample, figure func(sample) float64) []string {
	cells := make([]string, len(byPeer))
	for i, samples := range byPeer {
		var values []float64
		for _, s := range samples {
			values = append(values, figure(s))
		}
		if len(values) > 0 {
			cells[i] = fmt.Sprintf(format, rig.Median(values))
		}
	}
	return append([]string{title}, cells...)
}

// choose returns those of all that list names.
func choose[T fmt.Stringer](kind, list string, all []T) ([]T, error) {
	var chosen []T
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		name = strings.TrimSpace(name)
		if name == "all" {
			return all, nil
		}
		i := slices.IndexFunc(all, func(t T) bool { return t.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", kind, name, names(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, t := range all {
		list = append(list, t.String())
	}
	return strings.Join(list, ",")
}
