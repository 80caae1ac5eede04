package proxy

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
)

// A Route sends some requests to a pool, which the caller runs.
type Route struct {
	Name string
	// Match lists the requests that it takes. None means all.
	Match []Match
	Pool  *worker.Pool
	// Gate limits this route's requests, inside the pool's own limits.
	Gate     limiter.GateOptions
	Policy   Policy
	Observer Observer
}

// maxBypassed is enough for an app's own probes, and too few to overload it.
const maxBypassed = 4

// route is a Route made ready for use.
type route struct {
	Policy
	name, pool string
	observer   Observer
	slots      *limiter.Pool[*worker.Worker]
	gate       *limiter.Gate
	bypassed   *semaphore.Weighted
}

func newRoute(from Route) *route {
	r := &route{
		Policy: from.Policy, name: from.Name, pool: from.Pool.Name(), observer: from.Observer,
		slots: from.Pool.Limiter(), bypassed: semaphore.NewWeighted(maxBypassed),
	}
	r.TenantHeader, r.PriorityHeader = strings.ToLower(r.TenantHeader), strings.ToLower(r.PriorityHeader)
	if from.Gate != (limiter.GateOptions{}) {
		r.gate = r.slots.NewGate(from.Gate)
	}
	return r
}

// findRoute sets x.route to the first that matches.
func (x *exchange) findRoute() error {
	s := x.server
	i := s.matches.first(&x.request)
	if i >= len(s.routes) {
		return NoRoute
	}
	x.route = s.routes[i]
	return nil
}

// classify returns how the request is to queue.
func (x *exchange) classify() limiter.Request {
	r, class := x.route, &x.admission
	class.Gate, class.Priority = r.gate, r.Priority
	if r.PriorityHeader != "" {
		class.Priority = urgency(x.request.Lookup(r.PriorityHeader), r.Priority)
	}
	var tenant []byte
	if r.TenantHeader != "" {
		tenant = x.request.Lookup(r.TenantHeader)
	}
	if class.Tenant != string(tenant) { // the same one again costs no allocation
		class.Tenant = string(tenant)
	}
	return *class
}

// urgency reads a digit, or the u of an RFC 9218 dictionary such as "u=1, i".
func urgency(value []byte, otherwise int) int {
	for member := range bytes.SplitSeq(value, []byte(",")) {
		member, _, _ = bytes.Cut(member, []byte(";"))
		digit := bytes.TrimPrefix(bytes.TrimSpace(member), []byte("u="))
		if len(digit) == 1 && '0' <= digit[0] && digit[0] <= '7' {
			otherwise = int(digit[0] - '0') // the last one counts
		}
	}
	return otherwise
}

// bypass gets a worker for one of Policy.Bypass without a slot. Past the cap,
// or with no worker ready, such a request queues like any other.
func (x *exchange) bypass() (lease, bool) {
	r := x.route
	if len(r.Bypass) == 0 {
		return lease{}, false
	}
	path, _, _ := bytes.Cut(x.request.Target(), []byte("?"))
	listed := slices.ContainsFunc(r.Bypass, func(listed string) bool { return listed == string(path) })
	if x.bypassed = x.bypassed || listed && r.bypassed.TryAcquire(1); !x.bypassed {
		return lease{}, false
	}
	slot, err := r.slots.Borrow(x.admission.Cancel)
	return slot, err == nil
}
