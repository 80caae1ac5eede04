// Command fair measures what a quiet tenant, or urgent traffic, keeps beside a
// flood of ten times the app's capacity, and what a million tenants cost in memory.
package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

// The app serves width requests at once, and the rest in turn.
const (
	width       = 8
	serviceTime = 25 * time.Millisecond
	capacity    = width * float64(time.Second/serviceTime)
)

func main() { rig.Main(run) }

func run(ctx context.Context, dir string) error {
	binary, err := rig.BuildWeir(ctx, dir)
	if err != nil {
		return err
	}
	slots := make(chan struct{}, width)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/work" {
			slots <- struct{}{}
			time.Sleep(serviceTime)
			<-slots
		}
	}))
	defer app.Close()
	start := func(settings ...string) (*rig.Weir, error) {
		return rig.StartWeir(ctx, rig.Command{Args: []string{binary}, Dir: dir, Env: append(settings, "WEIR_UPSTREAM="+app.URL)})
	}

	fixed := fmt.Sprint("WEIR_CONCURRENCY=", width)
	table := rig.Table{{"settings", "usual median", "99th percentile", "under twice the usual", "all served a second"}}
	for _, settings := range [][]string{
		{fixed},
		{fixed, "WEIR_TENANT_HEADER=" + classHeader},
		{fixed, "WEIR_PRIORITY_HEADER=" + classHeader},
		{"WEIR_TENANT_HEADER=" + classHeader},
		{"WEIR_PRIORITY_HEADER=" + classHeader},
	} {
		weir, err := start(settings...)
		if err != nil {
			return err
		}
		table.Add(append([]string{fmt.Sprint(settings)}, contend(ctx, "http://"+weir.Addr+"/work")...)...)
		weir.Stop()
	}
	fmt.Println(table)

	weir, err := start("WEIR_TENANT_HEADER="+classHeader, "WEIR_TENANT_LIMIT=4")
	if err != nil {
		return err
	}
	defer weir.Stop()
	return manyTenants(ctx, weir)
}
