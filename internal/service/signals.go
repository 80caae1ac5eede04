package service

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/weir/weir/internal/worker"
)

// DrainSignal starts a drain as SIGTERM does, but never aborts one. A preStop
// hook may run twice, and Kubernetes follows it with a SIGTERM of its own.
const DrainSignal = syscall.SIGUSR1

var errSecondSignal = errors.New("the drain was aborted by a second signal")

// Signals catches the signals that [Service.Run] acts on, for the rest of the
// process's life.
func Signals() <-chan os.Signal {
	// Without this, weir would die with the program that reads its log. Workers
	// would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, DrainSignal)
	return signals
}

// obey acts on signals until ctx ends.
func (s *Service) obey(ctx context.Context, signals <-chan os.Signal, drain func(), abort func(error)) {
	stops := 0
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			switch received {
			case syscall.SIGHUP:
				go s.reload(ctx)
			case DrainSignal:
				drain()
			default:
				drain()
				if stops++; stops == 2 {
					abort(errSecondSignal)
				}
			}
		}
	}
}

func (s *Service) reload(ctx context.Context) {
	// The pools log every other outcome.
	if err := s.admin.Reload(ctx); errors.Is(err, worker.ErrNotSpawned) {
		s.log.Warn("ignoring SIGHUP", "error", err)
	}
}
