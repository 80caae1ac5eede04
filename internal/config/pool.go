package config

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/proxy"
)

type pool struct {
	poolSettings
	section
	name string
	args []string // the command after "--", which only the default pool has
}

func readPool(e Environment, name, prefix string, args []string) pool {
	p := pool{name: name, args: args}
	p.poolSettings, p.section = read[poolSettings](e, prefix)
	return p
}

func (p pool) spawns() bool { return len(p.Command)+len(p.args) > 0 }

// hasApp is also true of a pool whose app was named badly.
func (p pool) hasApp() bool {
	return p.spawns() || len(p.Upstream) > 0 || p.malformed("UPSTREAM", "COMMAND")
}

func (p pool) is(kind worker.Kind) bool { return worker.Kind(p.Kind) == kind }

func (p pool) addresses() bool { return len(p.Upstream) > 0 && !p.spawns() }

// ignores returns why a setting has no effect in this pool, or "" if it has.
func (p pool) ignores(s Setting) string {
	among := func(keys string) bool { return slices.Contains(strings.Fields(keys), s.key) }
	switch {
	case p.malformed("KIND") || among("KIND COMMAND UPSTREAM"):
	case p.addresses() && s.Spawned:
		return needsCommand
	case among("CONTENT_TYPE") && !p.is(worker.Exec):
		return "applies only when $KIND is exec"
	case p.is(worker.Exec) && (s.Spawned && !among("MAX_WORKERS") || among("READY_PATH ON_ABORT RETRIES")):
		return "does not apply when $KIND is exec, since each request has a process of its own"
	case p.is(worker.Background) && !among("WORKERS STOP_SIGNAL STOP_TIMEOUT MAX_AGE MAX_MEMORY"):
		return "does not apply when $KIND is background, since such a pool takes no requests"
	}
	return ""
}

const needsCommand = "applies only when weir spawns the app, and $UPSTREAM names one that is already running"

// rules takes the address that weir listens on, and whether a route leads to the pool.
func (p pool) rules(listen Address, routed bool) []rule {
	const fixed = "has no effect beside a fixed $WORKERS; unset one of them"
	loops := slices.ContainsFunc(p.Upstream, func(u worker.Upstream) bool {
		return listen.receives(Address{Network: u.Network, Address: u.Address})
	})
	return append(p.unused(p.ignores), []rule{
		{!p.hasApp(), "COMMAND", "a pool needs this or $UPSTREAM"},
		{len(p.Upstream) > 0 && p.spawns(), "UPSTREAM", "there is also a command to spawn; give one or the other"},
		{len(p.Command) > 0 && len(p.args) > 0, "COMMAND", "there is also a command after --; give one or the other"},
		{loops, "UPSTREAM", "weir itself would listen there; give it a port of its own with WEIR_LISTEN"},
		{p.name != DefaultName && len(p.Match) == 0 && !routed && !p.is(worker.Background), "MATCH KIND", "no request would reach this pool"},
		{p.addresses() && (p.is(worker.Exec) || p.is(worker.Background)), "KIND", needsCommand},
		{p.addresses() && proxy.OnAbort(p.OnAbort) == proxy.Kill, "ON_ABORT", needsCommand},
		{p.Workers > 0 && p.changed("MIN_WORKERS"), "MIN_WORKERS", fixed},
		{p.Workers > 0 && p.changed("MAX_WORKERS"), "MAX_WORKERS", fixed},
		{p.Workers > 0 && p.changed("SCALE_STEPS"), "SCALE_STEPS", fixed},
		{p.MaxWorkers > 0 && int(p.MinWorkers) > int(p.MaxWorkers), "MIN_WORKERS", "is above $MAX_WORKERS"},
		{p.MinDuration > 0 && p.Limit == 0 && p.Concurrency == 0, "MIN_DURATION LIMIT CONCURRENCY",
			"needs $LIMIT or a fixed $CONCURRENCY, since a learned limit would grow to cancel it"},
		{p.Burst > 1 && p.Rate == 0, "BURST RATE", "needs $RATE"},
		{p.TenantLimit > 0 && p.TenantHeader == "", "TENANT_LIMIT TENANT_HEADER", "needs $TENANT_HEADER"},
		{p.changed("MAX_MEMORY") && p.MaxMemory < 1e6, "MAX_MEMORY", "is less than any process needs; give a unit"},
	}...)
}

// applying leaves out the settings that have no effect.
func (p pool) applying() []Value {
	return slices.DeleteFunc(slices.Clone(p.values), func(v Value) bool {
		return !v.changed() && (p.ignores(v.Setting) != "" || v.key == "UPSTREAM" || v.key == "COMMAND")
	})
}

func (p pool) workerOptions(process processSettings) worker.Options {
	opts := worker.Options{
		Name:        p.name,
		Upstreams:   p.Upstream,
		Command:     slices.Concat(p.Command, p.args), // one of the two is empty
		Kind:        worker.Kind(p.Kind),
		ContentType: string(p.ContentType),
		Buffer:      int64(process.Buffer),
		Concurrency: int(p.Concurrency),
		Limiter: limiter.Options{
			Limit:        int(p.Limit),
			Rate:         float64(p.Rate),
			Burst:        int(p.Burst),
			MinDuration:  time.Duration(p.MinDuration),
			TenantLimit:  int(p.TenantLimit),
			MaxQueue:     cmp.Or(int(p.MaxQueue), limiter.NoQueue),
			QueueTimeout: time.Duration(p.QueueTimeout),
			Order:        limiter.Order(p.QueueOrder),
		},
		Steps:         p.ScaleSteps,
		ScaleInterval: time.Duration(p.ScaleInterval),
		MaxDuration:   time.Duration(p.MaxDuration),
		IdleTimeout:   time.Duration(p.IdleTimeout),
		StartTimeout:  time.Duration(p.StartTimeout),
		StopTimeout:   time.Duration(p.StopTimeout),
		DrainTimeout:  time.Duration(process.DrainTimeout),
		MaxAge:        time.Duration(p.MaxAge),
		ReadyPath:     string(p.ReadyPath),
		StopSignal:    syscall.Signal(p.StopSignal),
		MaxRequests:   int(p.MaxRequests),
		MaxMemory:     uint64(p.MaxMemory),
	}
	if p.spawns() {
		opts.MinWorkers = cmp.Or(int(p.Workers), int(p.MinWorkers))
		opts.MaxWorkers = int(cmp.Or(p.Workers, p.MaxWorkers))
	}
	return opts
}

// route returns the route of the requests that the pool takes by itself.
func (p pool) route() Route {
	return Route{PoolName: p.name, Route: proxy.Route{Name: DefaultName, Match: p.Match, Policy: proxy.Policy{
		Deadline:       time.Duration(p.Deadline),
		Timeout:        time.Duration(p.Timeout),
		StopTimeout:    time.Duration(p.StopTimeout),
		OnAbort:        proxy.OnAbort(p.OnAbort),
		Release:        proxy.Release(p.Release),
		Retries:        int(p.Retries),
		RejectStatus:   int(p.RejectStatus),
		Bypass:         p.Bypass,
		Priority:       proxy.DefaultPriority,
		PriorityHeader: string(p.PriorityHeader),
		TenantHeader:   string(p.TenantHeader),
	}}}
}
