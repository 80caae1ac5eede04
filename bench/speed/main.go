// Speed measures the CPU time that weir and its peers spend on a request.
//
//	go run -C bench ./speed -paths all
//
// The proxy has the first core to itself, while wrk and an nginx backend share
// the second. The peers take turns, and each figure is the median of the rounds.
// A wrong answer or a socket error marks the peer's cell, and fails the run at its end.
//
// It needs Linux, with taskset, wrk and nginx on PATH; haproxy, traefik and caddy
// if they are among the peers; h2load for HTTP/2; and for the paths with 9,000
// clients a limit of 20,000 descriptors.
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
	programs := map[string]string{"weir": o.weir}
	for _, p := range peers {
		if p.build != nil && programs[p.name] == "" {
			var err error
			if programs[p.name], err = p.build(ctx, dir); err != nil {
				return err
			}
		}
	}
	b, err := newBench(ctx, dir, programs)
	if err != nil {
		return err
	}
	defer b.close()

	results := newResults(peers)
	for _, path := range paths {
		contestants := b.compare(ctx, path, peers, o.rounds, o.seconds)
		if ctx.Err() != nil {
			break
		}
		results.add(path, contestants)
	}
	if len(results.rates) > 1 {
		fmt.Printf("\nRequests a second, which the load's core may bound:\n\n%s", results.rates)
	}
	fmt.Printf("\nThe proxy's own cost, median of %d rounds of %d s:\n\n%s", o.rounds, o.seconds, results.costs)
	return errors.Join(append(results.failures, ctx.Err())...)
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
