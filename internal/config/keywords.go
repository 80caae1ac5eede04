package config

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/proxy"
)

// The types in this file read one word of a few, in any letter case.

type (
	boolean    bool
	kind       worker.Kind
	order      limiter.Order
	onAbort    proxy.OnAbort
	release    proxy.Release
	logLevel   slog.Level
	logFormat  string
	stopSignal syscall.Signal
)

func (b *boolean) UnmarshalText(text []byte) error {
	return choose(b, text, map[string]boolean{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false})
}

func (k *kind) UnmarshalText(text []byte) error {
	return choose((*worker.Kind)(k), text, map[string]worker.Kind{
		"http": worker.HTTP, "h2c": worker.H2C, "exec": worker.Exec, "background": worker.Background,
	})
}

func (o *order) UnmarshalText(text []byte) error {
	return choose((*limiter.Order)(o), text, map[string]limiter.Order{
		"adaptive": limiter.Adaptive, "fifo": limiter.FIFO, "lifo": limiter.LIFO,
	})
}

func (o *onAbort) UnmarshalText(text []byte) error {
	return choose((*proxy.OnAbort)(o), text, map[string]proxy.OnAbort{
		"finish": proxy.Finish, "cancel": proxy.Cancel, "kill": proxy.Kill,
	})
}

func (r *release) UnmarshalText(text []byte) error {
	return choose((*proxy.Release)(r), text, map[string]proxy.Release{
		"done": proxy.ReleaseDone, "headers": proxy.ReleaseHeaders, "before": proxy.ReleaseBefore,
	})
}

func (l *logLevel) UnmarshalText(text []byte) error {
	return choose((*slog.Level)(l), text, map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
	})
}

func (f *logFormat) UnmarshalText(text []byte) error {
	return choose(f, text, map[string]logFormat{"text": "text", "json": "json"})
}

func choose[T any](choice *T, text []byte, words map[string]T) error {
	chosen, ok := words[strings.ToLower(string(text))]
	if !ok {
		return fmt.Errorf("not one of %s", strings.Join(slices.Sorted(maps.Keys(words)), ", "))
	}
	*choice = chosen
	return nil
}

// UnmarshalText reads TERM, SIGTERM or 15.
func (s *stopSignal) UnmarshalText(text []byte) error {
	name := "SIG" + strings.TrimPrefix(strings.ToUpper(string(text)), "SIG")
	if number, err := strconv.Atoi(string(text)); err == nil {
		name = unix.SignalName(syscall.Signal(number))
	}
	if *s = stopSignal(unix.SignalNum(name)); *s == 0 {
		return errors.New("not a signal")
	}
	return nil
}
