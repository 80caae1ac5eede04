package admin

import (
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/metrics"
)

const historySeconds = 300

// A history has a sample for each of a pool's last seconds, so that a page
// opened after an incident still shows it.
type history struct {
	mu      sync.Mutex
	at      time.Time      // of the last sample
	totals  metrics.Totals // at that time
	samples []status.Sample
}

func (h *history) record(now time.Time, totals metrics.Totals, snapshot worker.Snapshot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	seconds, before := now.Sub(h.at).Seconds(), h.totals
	if seconds < 0.5 { // the ticker catches up after a pause, and a rate over an instant is noise
		return
	}
	refused := float64(sum(totals.Refused) - sum(before.Refused))
	abandoned := float64(totals.Abandoned - before.Abandoned)
	timed := totals.Admitted - before.Admitted
	sample := status.Sample{
		At:             now,
		Served:         max(0, float64(totals.Requests-before.Requests)-refused-abandoned) / seconds,
		Refused:        refused / seconds,
		Abandoned:      abandoned / seconds,
		Timed:          timed,
		WaitSeconds:    (totals.WaitSeconds - before.WaitSeconds) / float64(max(timed, 1)),
		ServiceSeconds: (totals.ServiceSeconds - before.ServiceSeconds) / float64(max(timed, 1)),
		InFlight:       snapshot.Limiter.Leases,
		Limit:          snapshot.Limiter.Limit,
		Queued:         snapshot.Limiter.Queued,
		TargetWorkers:  snapshot.Target,
	}
	for _, w := range snapshot.Workers {
		if w.State == worker.Ready {
			sample.ReadyWorkers++
		}
	}
	if len(h.samples) == historySeconds {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.at, h.totals, h.samples = now, totals, append(h.samples, sample)
}

// last returns a copy of the latest n samples, or of all if there are fewer.
func (h *history) last(n int) []status.Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]status.Sample{}, h.samples[max(0, len(h.samples)-n):]...)
}

func sum(counts map[string]uint64) (total uint64) {
	for _, n := range counts {
		total += n
	}
	return total
}
