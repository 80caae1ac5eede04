package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

// wake compares the time to an app's first answer when it is started by hand
// with that of a request to a weir that has no workers. The two take turns.
func (b *bench) wake(ctx context.Context) (rig.Table, error) {
	table := rig.Table{{"first answer, ms", "started by hand", "through weir", "added", "added in the worst round"}}
	for _, app := range []struct {
		name    string
		command []string
	}{
		{"a Go server", b.app(0)},
		{"the same, starting 0.5 s later", b.app(500 * time.Millisecond)},
		{"gunicorn", []string{"gunicorn", "-b", "127.0.0.1:{port}", "wsgiref.simple_server:demo_app"}},
	} {
		direct, through, err := b.wakeRounds(ctx, app.command)
		if err != nil {
			return nil, err
		}
		added := make([]time.Duration, b.rounds)
		for i := range added {
			added[i] = through[i] - direct[i]
		}
		table.Add(app.name, ms(rig.Median(direct)), ms(rig.Median(through)), ms(rig.Median(added)), ms(slices.Max(added)))
	}
	return table, nil
}

func (b *bench) wakeRounds(ctx context.Context, command []string) (direct, through []time.Duration, err error) {
	weir, err := b.start(ctx, command, "WEIR_MIN_WORKERS=0", "WEIR_IDLE_TIMEOUT=100ms")
	if err != nil {
		return nil, nil, err
	}
	defer weir.Stop()
	for range b.rounds {
		if err := weir.AwaitIdle(ctx, 0); err != nil {
			return nil, nil, err
		}
		took, err := b.startByHand(ctx, command)
		if err != nil {
			return nil, nil, err
		}
		began := time.Now()
		if _, err := get(ctx, weir.Addr); err != nil {
			return nil, nil, err
		}
		direct, through = append(direct, took), append(through, time.Since(began))
	}
	return direct, through, nil
}

// startByHand returns the time from starting a command to its first answer,
// asking again within a millisecond when a connection is refused.
func (b *bench) startByHand(ctx context.Context, command []string) (time.Duration, error) {
	addrs, err := rig.FreeAddrs(1)
	if err != nil {
		return 0, err
	}
	args := slices.Clone(command)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "127.0.0.1:{port}", addrs[0])
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	began := time.Now()
	app, err := rig.Start(ctx, rig.Command{Dir: b.dir, Args: args})
	if err != nil {
		return 0, err
	}
	defer app.Stop()
	for {
		if _, err := get(ctx, addrs[0]); !errors.Is(err, syscall.ECONNREFUSED) {
			return time.Since(began), err
		}
		time.Sleep(100 * time.Microsecond)
	}
}
