package container_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/internal/container"
	"github.com/weir/weir/internal/weirtest"
)

const (
	mib     = 1 << 20
	mountV2 = "30 25 0:26 / /sys/fs/cgroup rw,nosuid - cgroup2 cgroup2 rw\n"
	// As Docker mounts them: each shows only the container's own cgroup.
	mountsV1 = "31 25 0:27 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n" +
		"32 25 0:28 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n" +
		"33 25 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw\n"
	cgroupsV1   = "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n2:cpuset:/\n0::/\n"
	unlimitedV1 = "9223372036854771712\n"
	// A machine of 10,000 MiB with 5,000 in use has 4,000 to spare.
	meminfo = "MemTotal:       10240000 kB\nMemFree:         1000 kB\nMemAvailable:    5120000 kB\n"
)

func TestLimitsAreTheTightestOfCgroupAncestorsAndMachine(t *testing.T) {
	size := func(n int) string { return fmt.Sprintln(n * mib) }
	machine := float64(runtime.NumCPU())
	for name, c := range map[string]struct {
		files map[string]string
		cpus  float64
		spare int64
	}{
		"v2 in its own namespace": {map[string]string{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": mountV2,
			"sys/fs/cgroup/cpu.max":    "50000 100000\n",
			"sys/fs/cgroup/memory.max": size(250), "sys/fs/cgroup/memory.current": size(100),
		}, 0.5, 125},
		"v2 with cached files, of which some are mapped": {map[string]string{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": mountV2,
			"sys/fs/cgroup/memory.max": size(250), "sys/fs/cgroup/memory.current": size(250),
			"sys/fs/cgroup/memory.stat": "active_file " + size(100) + "inactive_file " + size(60) + "file_mapped " + size(10),
		}, machine, 125},
		"v2 limited by the pod": {map[string]string{
			"proc/self/cgroup": "0::/pod/app\n", "proc/self/mountinfo": mountV2,
			"sys/fs/cgroup/pod/app/cpu.max": "max 100000\n", "sys/fs/cgroup/pod/cpu.max": "25000 100000\n",
			"sys/fs/cgroup/pod/app/memory.max": "max\n", "sys/fs/cgroup/pod/app/memory.current": size(10),
			"sys/fs/cgroup/pod/memory.max": size(100), "sys/fs/cgroup/pod/memory.current": size(95),
		}, 0.25, -5},
		"v2 with a quota above the machine": {map[string]string{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": mountV2,
			"sys/fs/cgroup/cpu.max": "900000000 100000\n",
		}, machine, 4000},
		"v1": {map[string]string{
			"proc/self/cgroup": cgroupsV1, "proc/self/mountinfo": mountsV1,
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "50000\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": size(250), "sys/fs/cgroup/memory/memory.usage_in_bytes": size(140),
			"sys/fs/cgroup/memory/memory.stat": "total_inactive_file " + size(40),
		}, 0.5, 125},
		"v1 limited by an ancestor that is not mounted": {map[string]string{
			"proc/self/cgroup": cgroupsV1, "proc/self/mountinfo": mountsV1,
			"sys/fs/cgroup/memory/memory.limit_in_bytes": unlimitedV1, "sys/fs/cgroup/memory/memory.usage_in_bytes": size(100),
			"sys/fs/cgroup/memory/memory.stat": "hierarchical_memory_limit " + size(250),
		}, machine, 125},
		"v1 without limits": {map[string]string{
			"proc/self/cgroup": cgroupsV1, "proc/self/mountinfo": mountsV1,
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": unlimitedV1, "sys/fs/cgroup/memory/memory.usage_in_bytes": size(100),
		}, machine, 4000},
		"no cgroups": {map[string]string{}, machine, 4000},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["proc/meminfo"] = meminfo
			limits := container.Find(weirtest.FakeRoot(t, c.files))
			assert.Equal(t, c.cpus, limits.CPUs())
			spare, ok := limits.Spare()
			assert.True(t, ok)
			assert.Equal(t, c.spare*mib, spare)
		})
	}
}

func TestWithoutProcNothingIsKnownOfMemory(t *testing.T) {
	limits := container.Find(t.TempDir())
	assert.Equal(t, float64(runtime.NumCPU()), limits.CPUs())
	_, ok := limits.Spare()
	assert.False(t, ok)
}
