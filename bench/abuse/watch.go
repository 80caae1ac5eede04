package main

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir/weir/bench/internal/rig"
)

const probeEvery = 100 * time.Millisecond

// watch probes weir and reads its memory for the length of the run. It fails at once past the cap.
func (f *figures) watch(ctx context.Context, weir *rig.Weir, app string) error {
	process, err := procfs.NewProc(weir.Pid)
	if err != nil {
		return err
	}
	for n, end := 0, time.Now().Add(f.duration); time.Now().Before(end); n++ {
		time.Sleep(probeEvery)
		http.DefaultClient.CloseIdleConnections() // as the kubelet, a new connection each time
		begun := time.Now()
		if _, err := weir.Admin(ctx, [...]string{"/livez", "/readyz"}[n%2]); err != nil {
			return err
		}
		f.probes = append(f.probes, time.Since(begun))

		status, err := process.NewStatus()
		if err != nil {
			return err
		}
		if f.memory = status.VmHWM; f.memory > memoryCap {
			return fmt.Errorf("weir took %d MiB", f.memory>>20)
		}
		if n%50 == 49 { // the table is long
			queued, err := queuedBytes(weir.Addr, app)
			if f.queued = max(f.queued, queued); err != nil {
				return err
			}
		}
	}
	f.cpu, err = weir.CPU()
	return err
}

// queuedBytes sums what the kernel holds in weir's ends of its connections.
func queuedBytes(weir, app string) (sum uint64, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	sockets, err := proc.NetTCP() //nolint:staticcheck // netlink would be faster, and another dependency
	front, back := uint64(netip.MustParseAddrPort(weir).Port()), uint64(netip.MustParseAddrPort(app).Port())
	for _, s := range sockets {
		if s.LocalPort == front || s.RemPort == back {
			sum += s.TxQueue + s.RxQueue
		}
	}
	return sum, err
}
