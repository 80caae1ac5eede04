// Tune measures how well weir and its peers serve apps that they were told nothing about.
//
//	go run -C bench ./tune
//
// Requests arrive at random times whatever the answers do, are timed from when
// they were due, and count only if they succeed within a second. Each peer gets a
// fresh copy of the app. Where the app only sleeps, the peers run side by side;
// where it computes, they take turns and it has the second core to itself.
//
// Results are kept in the folder -out, so that a run of some apps or peers
// replaces only theirs. The tables and the SVG charts cover all that is there.
//
// It needs Linux with two cores, and on PATH haproxy, gunicorn, uwsgi_python3,
// node, taskset, setpriv and pg_config. Debian has them in haproxy, gunicorn,
// uwsgi-plugin-python3, nodejs, util-linux, postgresql and python3-psycopg2.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/bench/internal/rig"
)

//go:embed apps
var sources embed.FS

type options struct{ apps, peers, out, weir string }

func main() {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		rig.Main(func(ctx context.Context, _ string) error { return serve(ctx, os.Args[2:]) })
		return
	}
	var opts options
	flag.StringVar(&opts.apps, "apps", "all", "all, none, or a list of: "+strings.Join(appNames(), ", "))
	flag.StringVar(&opts.peers, "peers", "all", "all, or a list of: "+strings.Join(peerNames(), ", "))
	flag.StringVar(&opts.out, "out", "tune/results", "folder for the results and the charts")
	flag.StringVar(&opts.weir, "weir", "", "absolute path of a weir binary, in place of building this checkout")
	flag.Parse()
	rig.Main(opts.run)
}

func (o options) run(ctx context.Context, dir string) error {
	apps, appsErr := choose(o.apps, appNames())
	peers, peersErr := choose(o.peers, peerNames())
	if err := errors.Join(appsErr, peersErr, os.MkdirAll(o.out, 0o755), os.CopyFS(dir, sources)); err != nil {
		return err
	}
	self, err := os.Executable()
	if o.weir == "" && err == nil && len(apps) > 0 && slices.Contains(peers, "weir") {
		o.weir, err = rig.BuildWeir(ctx, dir)
	}
	if err != nil {
		return err
	}
	b := bench{dir: dir, self: self, weir: o.weir, out: o.out}
	for _, a := range allApps() {
		if slices.Contains(apps, a.name) {
			chosen := slices.DeleteFunc(a.peers(), func(p peer) bool { return !slices.Contains(peers, p.name) })
			if err := b.compare(ctx, a, chosen); err != nil {
				return fmt.Errorf("%s: %w", a.name, err)
			}
		}
	}
	return report(os.Stdout, o.out)
}

// choose reads a flag's list of names.
func choose(list string, known []string) ([]string, error) {
	var chosen []string
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		switch name = strings.TrimSpace(name); {
		case name == "all":
			chosen = append(chosen, known...)
		case slices.Contains(known, name):
			chosen = append(chosen, name)
		case name != "none":
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}
