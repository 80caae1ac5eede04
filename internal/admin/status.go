package admin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/metrics"
	"github.com/weir/weir/scaler"
)

// A pool is a pool of workers with what is counted and remembered of it.
type pool struct {
	*worker.Pool
	meter   *metrics.Pool
	history history
}

func (s *Server) serveStatus(w http.ResponseWriter, r *http.Request) {
	seconds, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("history"), "10"))
	if err != nil || seconds < 0 {
		http.Error(w, "history must be a number of seconds", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if err := json.NewEncoder(w).Encode(s.Status(seconds)); err != nil {
		s.log.Debug("the status was not sent", "error", err)
	}
}

// Status describes weir, with up to so many seconds of history.
func (s *Server) Status(seconds int) status.Status {
	all := status.Status{
		Version:  s.opts.Version,
		PID:      os.Getpid(),
		Started:  s.started,
		Now:      time.Now(),
		Ready:    s.readiness() == nil,
		Draining: s.isDraining(),
	}
	for _, p := range s.pools {
		all.Pools = append(all.Pools, p.status(seconds))
	}
	return all
}

// status has no nil list or map, which JSON would give as null.
func (p *pool) status(seconds int) status.Pool {
	snapshot, totals := p.Snapshot(), p.meter.Totals()
	s := status.Pool{
		Name:          p.Name(),
		Spawned:       snapshot.Spawned,
		Background:    snapshot.Background,
		InFlight:      snapshot.Limiter.Leases,
		Limit:         snapshot.Limiter.Limit,
		Queued:        snapshot.Limiter.Queued,
		NewestFirst:   snapshot.Limiter.NewestFirst,
		Load:          snapshot.Scaler.Load,
		Requests:      totals.Requests,
		Refused:       totals.Refused,
		Jobs:          p.meter.Jobs(),
		Workers:       []status.Worker{},
		TargetWorkers: snapshot.Target,
		Exits:         map[string]uint64{},
		SizedBy:       "limit",
		Throughput:    []status.Throughput{},
		Decisions:     []status.Decision{},
		History:       p.history.last(seconds),
	}
	for _, w := range snapshot.Workers {
		s.Workers = append(s.Workers, status.Worker{
			PID: w.PID, Address: w.Address, State: string(w.State), InFlight: w.Leases, MemoryBytes: w.Memory,
		})
	}
	for reason, n := range snapshot.Exits {
		s.Exits[string(reason)] = n
	}
	if snapshot.Scaler.SizedByWorkers {
		s.SizedBy = "workers"
	}
	for _, measured := range snapshot.Scaler.Throughput {
		s.Throughput = append(s.Throughput, status.Throughput{Size: measured.Size, PerSecond: measured.Rate})
	}
	for _, d := range snapshot.Scaler.Recent {
		if d.Reason == scaler.Resized { // it only repeats the decision before it
			continue
		}
		words, figures, _ := strings.Cut(strings.TrimSuffix(d.Explain(), ")"), " (")
		s.Decisions = append(s.Decisions, status.Decision{
			At: d.At, Limit: d.Limit, Workers: d.Workers, Reason: string(d.Reason), Explanation: words, Figures: figures,
		})
	}
	return s
}
