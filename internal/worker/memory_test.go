package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// halfCPU returns the root of a container with half a CPU and so much memory spare.
func halfCPU(t *testing.T, spare int) string {
	root := weirtest.FakeRoot(t, map[string]string{
		"proc/self/cgroup":             "0::/\n",
		"proc/self/mountinfo":          "30 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
		"sys/fs/cgroup/cpu.max":        "50000 100000\n",
		"sys/fs/cgroup/memory.max":     "10000000000\n",
		"sys/fs/cgroup/memory.current": "",
	})
	setSpare(t, root, spare)
	return root
}

func setSpare(t *testing.T, root string, spare int) {
	draft := filepath.Join(root, "draft") // so that no reader finds it half written
	require.NoError(t, os.WriteFile(draft, fmt.Appendln(nil, 9_000_000_000-spare), 0o644))
	require.NoError(t, os.Rename(draft, filepath.Join(root, "sys/fs/cgroup/memory.current")))
}

func TestTheContainersQuotaSetsTheMaximum(t *testing.T) {
	t.Parallel()
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), Concurrency: 1, MinWorkers: 1, Root: halfCPU(t, 8e9)})
	defer p.offer(20)()
	p.awaitOnly(4)
	assert.Equal(t, 4, p.Snapshot().Ceiling)
}

func TestMemoryStopsGrowthButNotShrinking(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	root := halfCPU(t, 1e6)
	p := startPool(t, Options{
		Command: weirtest.NewApp(t).Command(), Concurrency: 1, MinWorkers: 1, MaxWorkers: 3,
		IdleTimeout: 500 * time.Millisecond, Root: root,
	})
	stop := p.offer(20)
	defer stop()
	p.await("enough work to have grown on", func(s Snapshot) bool { return s.Limiter.Arrivals > 150 })
	assert.Len(t, p.Snapshot().Workers, 1)
	assert.Equal(t, 1, p.Snapshot().Ceiling)
	assert.Equal(t, 1, p.said("no more workers fit in memory"))

	setSpare(t, root, 8e9)
	p.awaitOnly(3)

	setSpare(t, root, -5e8)
	p.await("the ceiling to fall", func(s Snapshot) bool { return s.Ceiling == 1 })
	assert.Equal(t, 3, p.count(Ready), "a ceiling stops no worker")
	stop()
	p.awaitOnly(1)
}

func TestWhenMemoryIsShortTheOldWorkerGoesFirst(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 1, MaxRequests: 1, Root: halfCPU(t, 1e6)})
	old := p.lease()
	p.await("the old worker to drain", func(Snapshot) bool { return p.count(Draining) == 1 })
	running := slices.DeleteFunc(p.Snapshot().Workers, func(w Info) bool { return w.PID == 0 })
	assert.Len(t, running, 1)
	assert.True(t, p.Ready())

	old.Release()
	next := p.lease()
	defer next.Release()
	assert.False(t, weirtest.Alive(old.Value.group.PID))
}

func TestAWorkerOverItsMemoryIsReplacedAndOneThatGrowsOnIsKilled(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 1, MaxMemory: 200 << 20})
	lease := p.lease()
	defer lease.Release()
	p.get(lease.Value, "/grow/210")
	p.await("its replacement", func(Snapshot) bool { return p.count(Draining) == 1 && p.count(Ready) == 1 })
	p.get(lease.Value, "/")

	weirtest.Fetch("GET", "http://"+lease.Value.at.Address+"/grow/210", nil) // it may not live to answer
	p.await("it to be killed", func(s Snapshot) bool { return s.Exits[MaxMemory] == 1 })
	assert.Equal(t, "SIGKILL", lease.Value.group.Exit())
}

func TestAWorkerThatIsSteadyAtTwiceItsMemoryMayFinish(t *testing.T) {
	t.Parallel()
	const limit = 1 << 40 // far from what real measurements find
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 1, MaxMemory: limit})
	lease := p.lease()
	defer lease.Release()
	p.do(func() {
		for _, size := range []uint64{2 * limit, 2*limit + limit/50, 2 * limit} {
			p.weighWorkers(map[int]uint64{lease.Value.group.PID: size}, time.Now())
		}
		assert.False(t, lease.Value.killed)
	})
	p.get(lease.Value, "/")
}

func TestALimitUnderAFreshWorkersMemoryCausesNoLoop(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 1, MaxMemory: 1 << 10})
	weirtest.Await(t, "a warning", func() bool { return p.said("from its start") == 1 })
	p.do(func() {}) // it has planned since
	assert.Zero(t, p.said("replacing"))
}
