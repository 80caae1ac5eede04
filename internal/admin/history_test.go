package admin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/metrics"
)

func TestASampleHasTheRatesAndMeansSinceTheLast(t *testing.T) {
	start := time.Now()
	h := history{at: start, totals: metrics.Totals{
		Requests: 100, Refused: map[string]uint64{"A": 10}, Abandoned: 1, Admitted: 80, WaitSeconds: 5, ServiceSeconds: 7,
	}}
	h.record(start.Add(2*time.Second), metrics.Totals{
		Requests: 130, Refused: map[string]uint64{"A": 14, "B": 4}, Abandoned: 3, Admitted: 100, WaitSeconds: 10, ServiceSeconds: 17,
	}, worker.Snapshot{
		Workers: []worker.Info{{State: worker.Ready}, {State: worker.Starting}},
		Target:  2,
		Limiter: limiter.Stats{Leases: 3, Limit: 4, Queued: 5},
	})
	assert.Equal(t, []status.Sample{{
		At: start.Add(2 * time.Second), Served: 10, Refused: 4, Abandoned: 1, Timed: 20, WaitSeconds: 0.25, ServiceSeconds: 0.5,
		InFlight: 3, Limit: 4, Queued: 5, ReadyWorkers: 1, TargetWorkers: 2,
	}}, h.last(10))
}

func TestHistoryKeepsOnlyTheLatestWholeSeconds(t *testing.T) {
	now := time.Now()
	h := history{at: now}
	for range 2 * historySeconds {
		now = now.Add(time.Second)
		h.record(now, metrics.Totals{}, worker.Snapshot{})
		h.record(now.Add(time.Millisecond), metrics.Totals{}, worker.Snapshot{})
	}
	require.Len(t, h.last(1e6), historySeconds)
	assert.Equal(t, []status.Sample{{At: now.Add(-time.Second)}, {At: now}}, h.last(2))
}
