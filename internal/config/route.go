package config

import (
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/proxy"
)

// A Route is a proxy's route whose pool and observer have yet to be made.
type Route struct {
	proxy.Route
	PoolName string
}

type route struct {
	routeSettings
	section
	name string
}

func readRoute(e Environment, name string) route {
	r := route{name: name}
	r.routeSettings, r.section = read[routeSettings](e, sectionPrefix(routePrefix, name))
	return r
}

// leadsTo takes a pool's name as it is listed, or as its variables spell it.
func (r route) leadsTo(p pool) bool { return sectionPrefix("", r.Pool) == sectionPrefix("", p.name) }

func (r route) rules(pools []pool) []rule {
	var known []string
	for _, p := range pools {
		known = append(known, p.name)
	}
	return []rule{
		{len(r.Match) == 0, "MATCH", "no request would take this route"},
		{len(pools) > 0 && !slices.ContainsFunc(pools, r.leadsTo), "POOL", "there is no such pool, only " + strings.Join(known, ", ")},
		{slices.ContainsFunc(pools, func(p pool) bool { return r.leadsTo(p) && p.is(worker.Background) }), "POOL", "a background pool takes no requests"},
		{r.MinDuration > 0 && r.Limit == 0, "MIN_DURATION LIMIT", "needs $LIMIT"},
	}
}

// within returns the route, with its pool's policy for all that it does not set.
func (r route) within(p pool) Route {
	built := p.route()
	built.Name, built.Match = r.name, r.Match
	built.Gate = limiter.GateOptions{Limit: int(r.Limit), Rate: float64(r.Rate), MinDuration: time.Duration(r.MinDuration)}
	if r.changed("PRIORITY") {
		built.Policy.Priority, built.Policy.PriorityHeader = int(r.Priority), ""
	}
	if r.changed("DEADLINE") {
		built.Policy.Deadline = time.Duration(r.Deadline)
	}
	if r.changed("RELEASE") {
		built.Policy.Release = proxy.Release(r.Release)
	}
	return built
}

// inMatchOrder returns the named routes, then the named pools' own, then the default pool's.
func inMatchOrder(routes []route, pools []pool) []Route {
	var named, fallback []Route
	for _, r := range routes {
		named = append(named, r.within(pools[slices.IndexFunc(pools, r.leadsTo)]))
	}
	for _, p := range pools {
		if p.name == DefaultName && !p.is(worker.Background) {
			fallback = append(fallback, p.route())
		} else if len(p.Match) > 0 {
			named = append(named, p.route())
		}
	}
	return append(named, fallback...)
}
