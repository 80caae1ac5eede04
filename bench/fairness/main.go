// Fairness measures how well weir shields quiet traffic from a flood, and what a
// million tenants cost it.
//
//	go run -C bench ./fairness
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

func main() {
	length := flag.Duration("length", 10*time.Second, "how long each flood is measured")
	spread := flag.Duration("spread", serviceTime/4, "how far the app's time for a request strays from "+serviceTime.String())
	quiet := flag.Int("quiet", 25, "the quiet traffic, as a percentage of the app's capacity")
	tenants := flag.Int("tenants", 1_000_000, "distinct tenants whose memory is measured")
	flag.Parse()
	rig.Main(func(ctx context.Context, dir string) error {
		if *length < time.Second || *spread < 0 || *spread > serviceTime || *quiet < 1 || *quiet > 100 || *tenants < readings {
			return fmt.Errorf("-length must be at least 1s, -spread from 0s to %v, -quiet from 1 to 100, and -tenants at least %d", serviceTime, readings)
		}
		binary, err := rig.BuildWeir(ctx, dir)
		if err != nil {
			return err
		}
		b := bench{binary, dir}
		floods, floodsErr := b.floods(ctx, *length, *spread, capacity*float64(*quiet)/100)
		memory, memoryErr := b.manyTenants(ctx, *tenants)
		fmt.Printf("%s\n%s", floods, memory)
		return errors.Join(floodsErr, memoryErr)
	})
}

type bench struct{ binary, dir string }

// with runs f against a new weir before app.
func (b bench) with(ctx context.Context, app http.HandlerFunc, settings []string, f func(*rig.Weir) error) error {
	server := httptest.NewServer(app)
	defer server.Close()
	env := append([]string{"WEIR_UPSTREAM=" + server.URL}, settings...)
	weir, err := rig.StartWeir(ctx, rig.Command{Args: []string{b.binary}, Env: env, Dir: b.dir})
	if err != nil {
		return err
	}
	defer weir.Stop()
	return errors.Join(f(weir), ctx.Err())
}
