package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/status"
)

// bench is what all cells share.
type bench struct{ dir, self, weir, out string }

// A cell is one app behind one peer.
type cell struct {
	bench
	ctx              context.Context
	app              app
	peer             peer
	appCPU, frontCPU string
	addrs            []string // free ones
	env              []string
	addr             string                                 // where the load goes
	inspect          func() (limit, workers int, err error) // nil if it has neither to show
	started          []*rig.Process
	cleanUp          func()
}

// compare runs the peers on a, and saves their results.
func (b bench) compare(ctx context.Context, a app, peers []peer) error {
	together := max(1, len(peers))
	if a.computes {
		together = 1
	}
	for group := range slices.Chunk(peers, together) {
		if err := b.runTogether(ctx, a, group); err != nil {
			return err
		}
	}
	return nil
}

func (b bench) runTogether(ctx context.Context, a app, peers []peer) error {
	const addrsEach = 4
	addrs, err := rig.FreeAddrs(addrsEach * len(peers))
	if err != nil {
		return err
	}
	var cells []*cell
	defer func() {
		var stopping sync.WaitGroup
		for _, c := range cells {
			stopping.Go(c.stop)
		}
		stopping.Wait()
	}()
	for i, p := range peers {
		c := &cell{bench: b, ctx: ctx, app: a, peer: p, addrs: addrs[i*addrsEach:], cleanUp: func() {}}
		cells = append(cells, c)
		if err := c.start(); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}

	before, beforeErr := machineTime()
	var running errgroup.Group
	for _, c := range cells {
		running.Go(c.run)
	}
	err = running.Wait()
	after, afterErr := machineTime()
	idle, all := after.idle-before.idle, after.all-before.all
	fmt.Fprintf(os.Stderr, "%s, %d at once: the machine was %.0f%% busy\n", a.name, len(peers), 100*(1-idle/all))
	return errors.Join(err, beforeErr, afterErr)
}

type cpuTime struct{ idle, all float64 }

func machineTime() (cpuTime, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return cpuTime{}, err
	}
	stat, err := fs.Stat()
	t := stat.CPUTotal
	return cpuTime{t.Idle + t.Iowait, t.Idle + t.Iowait + t.User + t.Nice + t.System + t.IRQ + t.SoftIRQ + t.Steal}, err
}

func (c *cell) start() (err error) {
	if c.app.computes {
		c.frontCPU, c.appCPU = "0", "1"
	}
	if c.app.database != nil {
		database, err := c.app.database(c)
		if err != nil {
			return err
		}
		c.env = []string{"DATABASE=" + database}
	}
	c.addr, err = c.peer.start(c)
	return err
}

func (c *cell) run() error {
	r, err := measure(c.ctx, c.app, c.addr, c.inspect)
	if err != nil {
		return fmt.Errorf("%s: %w", c.peer.name, err)
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := resultPath(c.out, c.app, c.peer)
	if c.peer.name == "weir" {
		err = os.WriteFile(strings.TrimSuffix(path, "json")+"log", []byte(c.started[len(c.started)-1].Output()), 0o644)
	}
	return errors.Join(err, os.WriteFile(path, text, 0o644))
}

func resultPath(out string, a app, p peer) string {
	return filepath.Join(out, a.name+"-"+p.name+".json")
}

// stop ends all processes at once, since a proxy would wait for its app's backlog.
func (c *cell) stop() {
	var stopping sync.WaitGroup
	for _, p := range c.started {
		stopping.Go(p.Stop)
	}
	stopping.Wait()
	c.cleanUp()
}

func (c *cell) address() string {
	addr := c.addrs[0]
	c.addrs = c.addrs[1:]
	return addr
}

// listen starts a command that listens on the address that it is given.
func (c *cell) listen(cpu string, command func(addr string) []string) (string, error) {
	addr := c.address()
	p, err := rig.Start(c.ctx, rig.Command{Args: command(addr), Env: c.env, Dir: c.dir, CPUs: cpu, Addr: addr})
	if err != nil {
		return "", err
	}
	c.started = append(c.started, p)
	return addr, nil
}

func (c *cell) startModel(s *shape) (string, error) {
	return c.listen(c.appCPU, func(addr string) []string { return []string{c.self, "serve", "model", addr, s.String()} })
}

func (c *cell) startApp() (string, error) {
	if c.app.model != nil {
		return c.startModel(c.app.model)
	}
	return c.listen(c.appCPU, c.app.command)
}

// startWorkers starts a master process, whose children count as the workers.
func (c *cell) startWorkers(command func(addr string) []string) (string, error) {
	addr, err := c.listen(c.appCPU, command)
	if err != nil {
		return "", err
	}
	children := fmt.Sprintf("/proc/%d/task/%[1]d/children", c.started[len(c.started)-1].Pid)
	c.inspect = func() (limit, workers int, err error) {
		pids, err := os.ReadFile(children)
		return 0, len(strings.Fields(string(pids))), err
	}
	return addr, nil
}

func askWeir(ctx context.Context, admin string) (limit, workers int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin+"/status", nil)
	if err != nil {
		return 0, 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	var s status.Status
	if err := json.NewDecoder(response.Body).Decode(&s); err != nil {
		return 0, 0, err
	}
	return s.Pools[0].Limit, len(s.Pools[0].Workers), nil
}
