package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/internal/status"
)

const adminToken = "only-for-this-benchmark"

// A Weir is a running weir whose admin port is open to the benchmark.
type Weir struct {
	*Process
	// Addr is where it takes traffic.
	Addr string

	admin string
}

// StartWeir runs c, which is a weir, on free ports. The caller must Stop it.
func StartWeir(ctx context.Context, c Command) (*Weir, error) {
	addrs, err := FreeAddrs(2)
	if err != nil {
		return nil, err
	}
	w := &Weir{Addr: addrs[0], admin: addrs[1]}
	c.Addr = w.admin
	c.Env = slices.Concat(c.Env, []string{"WEIR_LISTEN=" + w.Addr, "WEIR_ADMIN_LISTEN=" + w.admin, "WEIR_ADMIN_TOKEN=" + adminToken})
	if w.Process, err = Start(ctx, c); err != nil {
		return nil, err
	}
	return w, nil
}

// Admin returns what the admin port has at a path.
func (w *Weir) Admin(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+w.admin+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}

// Pool returns the first pool in /status.
func (w *Weir) Pool(ctx context.Context) (status.Pool, error) {
	var s status.Status
	text, err := w.Admin(ctx, "/status")
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		return status.Pool{}, err
	}
	return s.Pools[0], nil
}

// AwaitIdle waits until weir has no request and exactly n workers, all ready.
func (w *Weir) AwaitIdle(ctx context.Context, n int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		pool, err := w.Pool(ctx)
		if err != nil {
			return fmt.Errorf("waiting for %d idle workers: %w\n%s", n, err, w.Output())
		}
		unready := slices.ContainsFunc(pool.Workers, func(w status.Worker) bool { return w.State != "ready" })
		if len(pool.Workers) == n && !unready && pool.InFlight+pool.Queued == 0 {
			return nil
		}
	}
}
