package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
)

const readings = 4

// manyTenants reads weir's memory while each request comes from a new tenant. The
// limit is below the number of clients, so the tenants pass through the queue too.
func (b bench) manyTenants(ctx context.Context, tenants int) (rig.Table, error) {
	table := rig.Table{{"distinct tenants"}, {"resident MiB"}}
	settings := []string{"WEIR_TENANT_HEADER=X-Tenant", "WEIR_TENANT_LIMIT=2", "WEIR_CONCURRENCY=16"}
	err := b.with(ctx, func(http.ResponseWriter, *http.Request) {}, settings, func(weir *rig.Weir) error {
		c := newClient(weir.Addr)
		defer c.CloseIdleConnections()
		for i := range readings {
			from, to := tenants*i/readings, tenants*(i+1)/readings
			if err := c.visit(ctx, from, to); err != nil {
				return err
			}
			memory, err := weir.Memory()
			if err != nil {
				return err
			}
			table[0], table[1] = append(table[0], fmt.Sprint(to)), append(table[1], fmt.Sprintf("%.1f", float64(memory)/(1<<20)))
		}
		return nil
	})
	return table, err
}

// visit has 64 clients send one request for each of a range of tenants.
func (c *client) visit(ctx context.Context, from, to int) error {
	var sent atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range 64 {
		group.Go(func() error {
			for {
				tenant := from + int(sent.Add(1))
				if tenant > to {
					return nil
				}
				if served, err := c.get(ctx, http.Header{"X-Tenant": {fmt.Sprintf("tenant-%032d", tenant)}}); err != nil || !served {
					return cmp.Or(err, errors.New("a request that fitted in the queue was refused"))
				}
			}
		})
	}
	return group.Wait()
}
