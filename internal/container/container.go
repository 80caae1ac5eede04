// Package container reads the CPU and memory that this process may use: the
// tightest of the limits on its cgroup, on that one's ancestors, and of the
// machine. It knows cgroup v1 and v2.
package container

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Limits reads a process's limits afresh at each call, since they can change.
type Limits struct {
	root        string
	cpu, memory []string // the cgroups' directories
}

// Find locates this process's cgroups under root, which is "/" except in tests.
// Where there are none, the limits are the machine's.
func Find(root string) Limits {
	l := Limits{root: root}
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return l
	}
	self, err := proc.Self()
	if err != nil {
		return l
	}
	cgroups, _ := self.Cgroups()
	mounts, _ := self.MountInfo()
	for _, cgroup := range cgroups {
		for _, mount := range mounts {
			if controls(mount, cgroup, "cpu") {
				l.cpu = append(l.cpu, lineage(root, mount, cgroup)...)
			}
			if controls(mount, cgroup, "memory") {
				l.memory = append(l.memory, lineage(root, mount, cgroup)...)
			}
		}
	}
	return l
}

// controls reports whether mount shows cgroup and may have a controller's files.
func controls(mount *procfs.MountInfo, cgroup procfs.Cgroup, controller string) bool {
	if mount.FSType == "cgroup2" {
		return cgroup.HierarchyID == 0
	}
	_, mounted := mount.SuperOptions[controller]
	return mount.FSType == "cgroup" && mounted && slices.Contains(cgroup.Controllers, controller)
}

// lineage returns the directories of cgroup and of the ancestors that mount shows.
func lineage(root string, mount *procfs.MountInfo, cgroup procfs.Cgroup) []string {
	top := filepath.Join(root, mount.MountPoint)
	dirs := []string{top}
	if below, err := filepath.Rel(mount.Root, cgroup.Path); err == nil && filepath.IsLocal(below) {
		for ; below != "."; below = filepath.Dir(below) {
			dirs = append(dirs, filepath.Join(top, below))
		}
	}
	return dirs
}

// CPUs returns how many CPUs the process may keep busy, which can be under one.
func (l Limits) CPUs() float64 {
	cpus := float64(runtime.NumCPU())
	for _, dir := range l.cpu {
		// "max", or -1 in v1, is no quota.
		if quota := numbers(dir, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"); len(quota) == 2 {
			cpus = min(cpus, float64(quota[0])/float64(quota[1]))
		}
	}
	return cpus
}

// Spare returns the bytes that can yet be taken while a tenth of every limit
// stays free. It is negative past that point, and ok is false if nothing is known.
func (l Limits) Spare() (spare int64, ok bool) {
	var spares []int64
	note := func(limit, used int64) { spares = append(spares, limit-limit/10-used) }

	if machine := table(filepath.Join(l.root, "proc"), "meminfo"); machine["MemAvailable:"] > 0 {
		note(machine["MemTotal:"]<<10, (machine["MemTotal:"]-machine["MemAvailable:"])<<10)
	}
	for _, dir := range l.memory {
		// Cached files count as used, but give way unless a process has them mapped.
		stat := table(dir, "memory.stat")
		if v2 := numbers(dir, "memory.max", "memory.current"); len(v2) == 2 {
			note(v2[0], v2[1]-max(0, stat["active_file"]+stat["inactive_file"]-stat["file_mapped"]))
		}
		if v1 := numbers(dir, "memory.limit_in_bytes", "memory.usage_in_bytes"); len(v1) == 2 {
			if inherited := stat["hierarchical_memory_limit"]; inherited > 0 {
				v1[0] = inherited // covers ancestors that the mount hides
			}
			note(v1[0], v1[1]-max(0, stat["total_active_file"]+stat["total_inactive_file"]-stat["total_mapped_file"]))
		}
	}
	if len(spares) == 0 {
		return 0, false
	}
	return slices.Min(spares), true
}

// numbers returns the numbers, from zero up, in those of the files that exist.
func numbers(dir string, files ...string) (found []int64) {
	for _, file := range files {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		for word := range strings.FieldsSeq(string(text)) {
			if n, err := strconv.ParseInt(word, 10, 64); err == nil && n >= 0 {
				found = append(found, n)
			}
		}
	}
	return found
}

// table reads a file whose lines each begin with a name and a number.
func table(dir, file string) map[string]int64 {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	values := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 2 {
			values[words[0]], _ = strconv.ParseInt(words[1], 10, 64)
		}
	}
	return values
}
