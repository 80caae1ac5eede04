package config

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/proxy"
)

// ErrNoApp means that weir was given neither an upstream nor a command.
var ErrNoApp = errors.New("name an app, as in `WEIR_UPSTREAM=127.0.0.1:3000 weir` or " +
	"`weir -- gunicorn -b 127.0.0.1:{port} app:app`, or try `weir demo`")

// A rule is broken by a combination of settings that are each well formed.
type rule struct {
	broken   bool
	settings []string // the first is blamed
	because  string
}

// conflicts returns the broken rules. It passes over any that involves a
// malformed value, which has been reported already.
func (all values) conflicts(s allSettings, args []string) error {
	var problems []error
	if len(s.Pool.Upstream)+len(s.Pool.Command)+len(args) == 0 && !all.malformed("UPSTREAM", "COMMAND") {
		problems = append(problems, ErrNoApp)
	}
	for _, r := range slices.Concat(all.appRules(s, args), all.limitRules(s.Pool)) {
		if r.broken && !all.malformed(r.settings...) {
			problems = append(problems, all.named(r.settings[0]).problem("%s", r.because))
		}
	}
	return errors.Join(problems...)
}

func (all values) malformed(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return all.named(name).malformed })
}

func (all values) appRules(s allSettings, args []string) []rule {
	p, listen, admin := s.Pool, s.Process.Listen, s.Admin.AdminListen
	spawns := len(p.Command)+len(args) > 0
	addresses := len(p.Upstream) > 0 && !spawns
	loops := slices.ContainsFunc(p.Upstream, func(u worker.Upstream) bool { return listen.receives(Address{Network: u.Network, Address: u.Address}) })
	const needsCommand = "applies only when weir spawns the app, and WEIR_UPSTREAM names one that is already running"
	rules := []rule{
		{len(p.Upstream) > 0 && spawns, []string{"UPSTREAM"}, "weir was also given a command to spawn; give one or the other"},
		{len(p.Command) > 0 && len(args) > 0, []string{"COMMAND"}, "there is also a command after --; give one or the other"},
		{loops, []string{"LISTEN", "UPSTREAM"}, "this is also the app's address in WEIR_UPSTREAM; give weir a port of its own"},
		{listen.receives(admin) || admin.receives(listen), []string{"ADMIN_LISTEN", "LISTEN"}, "must differ from WEIR_LISTEN"},
		{addresses && proxy.OnAbort(p.OnAbort) == proxy.Kill, []string{"ON_ABORT"}, needsCommand},
	}
	for _, v := range all {
		rules = append(rules, rule{addresses && v.Spawned && v.changed(), []string{v.Name[len(Prefix):]}, needsCommand})
	}
	return rules
}

func (all values) limitRules(p poolSettings) []rule {
	changed := func(name string) bool { return all.named(name).changed() }
	const fixed = "has no effect beside a fixed WEIR_WORKERS; unset one of them"
	return []rule{
		{p.Workers > 0 && changed("MIN_WORKERS"), []string{"MIN_WORKERS"}, fixed},
		{p.Workers > 0 && changed("MAX_WORKERS"), []string{"MAX_WORKERS"}, fixed},
		{p.Workers > 0 && changed("SCALE_STEPS"), []string{"SCALE_STEPS"}, fixed},
		{p.MaxWorkers > 0 && int(p.MinWorkers) > int(p.MaxWorkers), []string{"MIN_WORKERS"}, "is above WEIR_MAX_WORKERS"},
		{p.MinDuration > 0 && p.Limit == 0 && p.Concurrency == 0, []string{"MIN_DURATION", "LIMIT", "CONCURRENCY"},
			"needs WEIR_LIMIT or a fixed WEIR_CONCURRENCY, since a learned limit would grow to cancel it"},
		{p.Burst > 1 && p.Rate == 0, []string{"BURST", "RATE"}, "needs WEIR_RATE"},
		{changed("MAX_MEMORY") && p.MaxMemory < 1e6, []string{"MAX_MEMORY"}, "is less than any process needs; give a unit"},
	}
}
