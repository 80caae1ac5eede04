// Abuse checks that weir, at its default settings, holds under all of these at once:
// connections that trickle heads and bodies, readers that never read, HTTP/2
// streams opened and reset in a loop, and ten times the load that the app can serve.
//
//	go run -C bench ./abuse
//
// It fails if weir's memory passes the cap, if a probe is slow, or if ordinary
// clients get too little of the app's capacity. It needs Linux and 20,000 descriptors.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

type options struct {
	duration time.Duration
	weir     string
	target   string          // set in the clients' process
	counts   map[string]*int // of each abuse's connections
}

func main() {
	opts := options{counts: map[string]*int{}}
	flag.DurationVar(&opts.duration, "duration", 45*time.Second, "length of the run; the default outlasts weir's timeouts")
	flag.StringVar(&opts.weir, "weir", "", "absolute path of a weir binary, in place of building this checkout")
	flag.StringVar(&opts.target, "clients", "", "for the benchmark's own use: be the clients of the weir at this address")
	for _, a := range abuses() {
		opts.counts[a.name] = flag.Int(a.name, a.connections, "connections that "+a.does)
	}
	flag.Parse()
	rig.Main(func(ctx context.Context, dir string) error {
		if opts.target != "" {
			return json.NewEncoder(os.Stdout).Encode(opts.beClients(ctx))
		}
		got, err := opts.run(ctx, dir)
		if err != nil {
			return err
		}
		fmt.Print(got)
		return got.check()
	})
}

func (o options) run(ctx context.Context, dir string) (_ *figures, err error) {
	if o.weir == "" {
		if o.weir, err = rig.BuildWeir(ctx, dir); err != nil {
			return nil, err
		}
	}
	app := startApp()
	defer app.Close()
	weir, err := rig.StartWeir(ctx, rig.Command{Args: []string{o.weir}, Env: []string{"WEIR_UPSTREAM=" + app.URL}, Dir: dir})
	if err != nil {
		return nil, err
	}
	defer weir.Stop()
	if err := weir.AwaitIdle(ctx, 1); err != nil {
		return nil, err
	}

	// The clients have a process of their own, so that their work delays neither the app nor the probes.
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := []string{self, "-clients", weir.Addr, "-duration", o.duration.String()}
	for name, count := range o.counts {
		args = append(args, fmt.Sprintf("-%s=%d", name, *count))
	}
	clients, err := rig.Start(ctx, rig.Command{Args: args, Dir: dir})
	if err != nil {
		return nil, err
	}
	defer clients.Stop()
	got := &figures{duration: o.duration}
	if err = got.watch(ctx, weir, app.Listener.Addr().String()); err == nil {
		err = clients.Wait(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%.2000s%.2000s", err, weir.Output(), clients.Output())
	}
	return got, json.Unmarshal([]byte(clients.Output()), &got.tally)
}

// A tally is what the clients counted.
type tally struct {
	Connections map[string]int // by abuse
	Outcomes    map[string]int // of ordinary requests
}

func (o options) beClients(ctx context.Context) tally {
	ctx, cancel := context.WithTimeout(ctx, o.duration)
	defer cancel()
	t := tally{map[string]int{}, map[string]int{}}
	var mu sync.Mutex
	count := func(in map[string]int, key string) {
		mu.Lock()
		defer mu.Unlock()
		in[key]++
	}
	var all sync.WaitGroup
	for _, a := range abuses() {
		for n := range *o.counts[a.name] {
			all.Go(func() { a.repeat(ctx, o.target, n, func() { count(t.Connections, a.does) }) })
		}
	}
	offerLoad(ctx, o.target, func(outcome string) { count(t.Outcomes, outcome) })
	all.Wait()
	return t
}
