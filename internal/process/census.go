package process

import (
	"os"

	"github.com/prometheus/procfs"
)

// A Census finds the processes of this program's groups, and their memory. It
// remembers enough that taking it again is cheap while little changes. The zero
// value is ready for use, by one goroutine. Without /proc it finds nothing.
type Census struct {
	strangers map[int]bool // not descendants, as they never will be
	readings  map[int]reading
}

// A member is a descendant of this program.
type member struct {
	procfs.Proc
	stat procfs.ProcStat
	// group is that of its ancestor who is our child, so that a process which
	// has made a group of its own, as under tini, still counts for its worker.
	group int
}

// A reading is a process's PSS, which holds until the process touches new pages
// or the number of those that may share its pages changes.
type reading struct {
	pss                  uint64
	rss, faults, sharers int
}

// Usage is the result of a census.
type Usage struct {
	// Memory is each group's proportional set size, by Group.PID.
	Memory map[int]uint64
	// Processes and Scanned tell what the census cost: how many processes it
	// looked at, and how many bytes of their memory the kernel had to walk.
	Processes int
	Scanned   uint64
}

// Take measures every group.
func (c *Census) Take() Usage {
	members := c.members()
	usage := Usage{Memory: map[int]uint64{}, Processes: len(members)}
	readings := make(map[int]reading, len(members))
	for _, m := range members {
		last := c.readings[m.PID]
		now := reading{pss: last.pss, rss: m.stat.ResidentMemory(), faults: int(m.stat.MinFlt), sharers: len(members)}
		if now != last {
			now.pss = uint64(now.rss) // all that another user's process lets us see
			if rollup, err := m.ProcSMapsRollup(); err == nil {
				now.pss = rollup.Pss
			}
			usage.Scanned += uint64(now.rss)
		}
		readings[m.PID] = now
		usage.Memory[m.group] += now.pss
	}
	c.readings = readings
	return usage
}

func (c *Census) members() []member {
	if !haveProc() {
		return nil
	}
	all, _ := procfs.AllProcs()
	self, strangers := os.Getpid(), map[int]bool{0: true} // init's parent is 0
	var members []member
	stats := map[int]procfs.ProcStat{}
	for _, proc := range all {
		if c.strangers[proc.PID] || proc.PID == self {
			strangers[proc.PID] = true
		} else if stat, err := proc.Stat(); err == nil {
			stats[proc.PID] = stat
		}
	}
	for _, proc := range all {
		stat, found := stats[proc.PID]
		top := stat
		for parent, ok := stats[top.PPID]; ok; parent, ok = stats[top.PPID] {
			top = parent
		}
		switch {
		case !found:
		case top.PPID == self:
			members = append(members, member{proc, stat, top.PGRP})
		case strangers[top.PPID]: // else its parent ended just now, and the next census will tell
			strangers[proc.PID] = true
		}
	}
	c.strangers = strangers
	return members
}
