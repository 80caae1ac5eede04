package config

import (
	"fmt"
	"slices"
)

// given is every section as it was read, before any is known to be right.
type given struct {
	process process
	admin   struct {
		adminSettings
		section
	}
	plain  pool   // from the WEIR_ settings; among pools only if it has an app
	pools  []pool // the plain one first
	routes []route
}

func readAll(e Environment, args []string) (g given) {
	g.admin.adminSettings, g.admin.section = read[adminSettings](e, prefix)
	if g.plain = readPool(e, DefaultName, prefix, args); g.plain.hasApp() {
		g.pools = append(g.pools, g.plain)
	}
	lists, _ := read[processSettings](e, prefix)
	for _, name := range lists.Pools {
		g.pools = append(g.pools, readPool(e, name, sectionPrefix(poolPrefix, name), nil))
	}
	for _, name := range lists.Routes {
		g.routes = append(g.routes, readRoute(e, name))
	}
	g.process = readProcess(e, slices.ContainsFunc(g.pools, pool.spawns))
	return g
}

func (g given) sections() []section {
	all := []section{g.plain.section, g.process.section, g.admin.section}
	for _, p := range g.pools {
		if p.name != DefaultName {
			all = append(all, p.section)
		}
	}
	for _, r := range g.routes {
		all = append(all, r.section)
	}
	return all
}

func (g given) problems() []error {
	if err := g.clash(); err != nil {
		return []error{err}
	}
	all := slices.Concat(g.process.problems(g.process.rules(g.admin.AdminListen)), g.admin.problems())
	switch {
	case len(g.pools) == 0 && !g.process.malformed("POOLS"):
		all = append(append(all, g.plain.problems()...), ErrNoApp)
	case !g.plain.hasApp():
		const because = "is the default pool's, which has no app; named pools inherit nothing, and take it as " + poolPrefix + "NAME_..."
		all = append(all, g.plain.problems(g.plain.unused(func(Setting) string { return because }))...)
	}
	for _, p := range g.pools {
		routed := slices.ContainsFunc(g.routes, func(r route) bool { return r.leadsTo(p) })
		all = append(all, p.problems(p.rules(g.process.Listen, routed))...)
	}
	for _, r := range g.routes {
		all = append(all, r.problems(r.rules(g.pools))...)
	}
	return all
}

// clash finds a name that is listed twice, or a pair such as "web" and
// "web-max", which would share WEIR_POOL_WEB_MAX_WORKERS.
func (g given) clash() error {
	seen := map[string]bool{}
	for _, s := range g.sections() {
		for _, v := range s.values {
			if seen[v.Name] {
				return g.process.value(listOf(v.Name)).problem(fmt.Sprintf("two of these would share %s; rename one", v.Name))
			}
			seen[v.Name] = true
		}
	}
	return nil
}
