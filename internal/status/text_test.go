package status_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/status"
)

func TestWriteText(t *testing.T) {
	now := time.Now()
	var out strings.Builder
	require.NoError(t, status.Status{Version: "1.2.3", Started: now.Add(-90 * time.Second), Now: now, Ready: true, Pools: []status.Pool{{
		Name: "default", Spawned: true, InFlight: 1, Limit: 2, Queued: 30, NewestFirst: true, Load: 1.5, Requests: 500,
		Refused: map[string]uint64{"QUEUE_FULL": 20, "ABORTED": 0}, TargetWorkers: 2, SizedBy: "workers",
		Workers:    []status.Worker{{PID: 7, State: "ready", InFlight: 1, MemoryBytes: 20 << 20}, {PID: 12, State: "starting"}},
		Throughput: []status.Throughput{{Size: 1, PerSecond: 10}, {Size: 2, PerSecond: 30}},
		Decisions: []status.Decision{
			{At: now.Add(-time.Minute), Explanation: "older", Figures: "1/s"},
			{At: now.Add(-time.Second), Explanation: "newer", Figures: "2/s"},
		},
		History: []status.Sample{
			{Served: 30, Timed: 30, ServiceSeconds: 0.1},
			{Served: 10, Refused: 4, Timed: 10, WaitSeconds: 1, ServiceSeconds: 0.5},
		},
	}, {
		Name: "mail", Spawned: true, Background: true, TargetWorkers: 1, Exits: map[string]uint64{"crashed": 3},
	}}}.WriteText(&out))
	assert.Equal(t, `weir 1.2.3 is ready, up 1m30s

Pool default
  last 2 s    20.0/s served, 2.0/s refused, 0.0/s abandoned
  mean time   250.0 ms in the queue, 200.0 ms in the app
  now         1 in flight, limit 2, 30 queued, newest first
  load        150%
  requests    500
  refused     20 QUEUE_FULL

  Workers: 2, target 2; exits: none
    pid 7    ready      1 in flight   20 MiB
    pid 12   starting   0 in flight

  Throughput by workers
    1   10.0/s   ##########
    2   30.0/s   ##############################

  Latest decisions
    1s ago     newer
               2/s
    1m0s ago   older
               1/s

Pool mail

  Workers: 0, target 1; exits: 3 crashed
`, out.String())
}
