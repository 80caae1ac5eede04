package main

import (
	"context"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir/weir/bench/internal/rig"
)

// blows is what was done to the workers.
type blows struct {
	kills           []kill
	pauses, reloads int
}

// A kill lasts from before the signal until the process has gone.
type kill struct {
	pid  int
	span span
}

// strike deals blows until ctx ends. Any worker may be hit: starting, ready or
// draining. Half of the paused ones are killed as they lie.
func strike(ctx context.Context, weir *rig.Weir, journal journal, o options) (b blows, err error) {
	random := rand.New(rand.NewPCG(o.seed, 1<<63))
	for {
		wait, choice, pick := random.Int64N(2*int64(o.pace)), random.IntN(10), random.IntN(1<<16)
		pause := time.Duration(random.Int64N(int64(o.pace)))
		select {
		case <-time.After(time.Duration(wait)):
		case <-ctx.Done():
			return b, nil
		}
		if choice == 0 {
			b.reloads++
			if err := syscall.Kill(weir.Pid, syscall.SIGHUP); err != nil {
				return b, err
			}
			continue
		}
		victim := choose(weir, pick)
		if victim == nil {
			continue
		}
		if choice > 3 && victim.Signal(syscall.SIGSTOP) == nil {
			b.pauses++
			time.Sleep(pause)
		}
		if choice > 6 {
			_ = victim.Signal(syscall.SIGCONT) // weir may have stopped it meanwhile
		} else if err = b.kill(victim, journal); err != nil {
			return b, err
		}
		_ = victim.Release()
	}
}

// choose returns one of weir's children, by a handle that cannot come to mean
// another process, or nil if that one has just gone.
func choose(weir *rig.Weir, pick int) *os.Process {
	pids := children(weir.Pid)
	if len(pids) == 0 {
		return nil
	}
	victim, _ := os.FindProcess(pids[pick%len(pids)]) // it always succeeds on Unix
	if proc, err := procfs.NewProc(victim.Pid); err != nil || !childOf(weir.Pid, proc) {
		return nil
	}
	return victim
}

func (b *blows) kill(victim *os.Process, journal journal) error {
	began := time.Now()
	if err := journal.write(doomed, victim.Pid, 0); err != nil {
		return err
	}
	for victim.Kill() == nil { // until weir has reaped it
		time.Sleep(time.Millisecond)
	}
	b.kills = append(b.kills, kill{victim.Pid, span{began, time.Now()}})
	return nil
}

// children lists a process's children, zombies too.
func children(parent int) (pids []int) {
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		if childOf(parent, proc) {
			pids = append(pids, proc.PID)
		}
	}
	return pids
}

func childOf(parent int, proc procfs.Proc) bool {
	stat, err := proc.Stat()
	return err == nil && stat.PPID == parent
}
