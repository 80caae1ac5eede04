package worker

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/weir/weir/internal/pause"
)

// resolveEvery is how often a dns+ name is looked up. Go's resolver does not
// tell an answer's time to live.
const resolveEvery = 2 * time.Second

// address makes the workers of one upstream.
func (p *Pool) address(upstream Upstream) {
	if upstream.Resolve {
		p.helpers.Go(func() { p.follow(upstream) })
	} else {
		p.list(upstream, []Upstream{upstream})
	}
}

// follow keeps the workers of a dns+ upstream in step with its name. While the
// resolver fails, they stay as they are.
func (p *Pool) follow(upstream Upstream) {
	failing := false
	for ok := true; ok; ok = pause.For(p.ctx, resolveEvery) {
		found, err := resolve(p.ctx, p.opts.Resolver, upstream)
		if err != nil && !failing && p.ctx.Err() == nil {
			p.log.Warn("looking up the workers failed", "upstream", upstream.String(), "error", err)
		}
		failing = err != nil
		// A headless service that has no ready pod has no name either.
		if dns, ok := errors.AsType[*net.DNSError](err); err == nil || ok && dns.IsNotFound {
			p.do(func() { p.list(upstream, found) })
		}
	}
}

// resolve returns the addresses of a host:port. A server with both kinds would
// pass for two workers and get twice its slots, so IPv6 counts only without IPv4.
func resolve(ctx context.Context, resolver *net.Resolver, upstream Upstream) ([]Upstream, error) {
	host, port, _ := net.SplitHostPort(upstream.Address) // ParseUpstream joined them
	ips, err := resolver.LookupNetIP(ctx, "ip", host)
	anyV4 := slices.ContainsFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() })
	var found []Upstream
	for _, ip := range ips {
		if ip = ip.Unmap(); ip.Is4() == anyV4 {
			upstream.Address, upstream.Resolve = net.JoinHostPort(ip.String(), port), false
			found = append(found, upstream)
		}
	}
	return found, err
}

// list records an upstream's addresses, and leaves the pool with one worker for
// each address that any upstream has.
func (p *Pool) list(upstream Upstream, addresses []Upstream) {
	if p.stopping {
		return
	}
	p.listed[upstream] = addresses
	wanted, present := map[Upstream]bool{}, map[Upstream]bool{}
	for _, list := range p.listed {
		for _, at := range list {
			wanted[at] = true
		}
	}
	for _, w := range p.all() {
		present[w.at] = true // even if draining, or its requests would count against no limit
		if w.inService() && !wanted[w.at] {
			w.log.Info("worker is no longer listed", "upstream", upstream.String())
			p.retire(w, Unlisted)
		}
	}
	for _, at := range addresses {
		if !present[at] {
			present[at] = true
			w := p.add()
			w.at, w.log = at, p.log.With("address", at.String())
			if upstream.Resolve {
				w.log.Info("worker is listed", "upstream", upstream.String())
			}
			p.open(w)
		}
	}
}
