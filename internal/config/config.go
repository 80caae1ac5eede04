// Package config turns the environment into each package's options.
//
// settings.go declares every setting, and its field's type reads the text. All
// that is wrong is reported at once, a line for each fault, with the variable's
// name and an example.
package config

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/proxy"
)

// Config is all that weir was told.
type Config struct {
	Listen, AdminListen      Address
	AdminToken               string
	DrainDelay, DrainTimeout time.Duration
	Pool                     worker.Options
	Proxy                    proxy.Options
	Policy                   proxy.Policy

	// Values has the text in effect for each setting that applies.
	Values []Value
	// Unknown names the variables that have the prefix and mean nothing to weir.
	Unknown []string

	logLevel  logLevel
	logFormat logFormat
}

// Load reads the settings. args are the program's arguments after "--".
func Load(env Environment, args []string) (Config, error) {
	given := env.values(args)
	var s allSettings
	malformed := given.parse(&s)
	unknown, misspelt := env.strays()
	if err := errors.Join(misspelt, malformed, given.conflicts(s, args)); err != nil {
		return Config{}, err
	}
	return Config{
		Listen:       s.Process.Listen,
		AdminListen:  s.Admin.AdminListen,
		AdminToken:   s.Admin.AdminToken,
		DrainDelay:   time.Duration(s.Process.DrainDelay),
		DrainTimeout: time.Duration(s.Process.DrainTimeout),
		Pool:         s.Pool.workerOptions(s.Process, args),
		Proxy:        s.Process.proxyOptions(),
		Policy:       s.Pool.policy(),
		Values:       given.applying(len(s.Pool.Upstream) > 0),
		Unknown:      unknown,
		logLevel:     s.Process.LogLevel,
		logFormat:    s.Process.LogFormat,
	}, nil
}

// AdminAddress reads only where the admin port is, for a subcommand that calls it.
func AdminAddress(env Environment) (Address, error) {
	var s adminSettings
	err := env.values(nil).parse(&s)
	return s.AdminListen, err
}

// Logger returns a logger of the chosen level and format.
func (c Config) Logger(out io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: slog.Level(c.logLevel)}
	file, isFile := out.(*os.File)
	if c.logFormat == "text" || c.logFormat == "" && isFile && term.IsTerminal(int(file.Fd())) {
		return slog.New(slog.NewTextHandler(out, opts))
	}
	return slog.New(slog.NewJSONHandler(out, opts))
}

func (p poolSettings) workerOptions(process processSettings, args []string) worker.Options {
	opts := worker.Options{
		Name:        "default",
		Upstreams:   p.Upstream,
		Command:     append(p.Command, args...), // one of the two is empty
		Concurrency: int(p.Concurrency),
		Limiter: limiter.Options{
			Limit:        int(p.Limit),
			Rate:         float64(p.Rate),
			Burst:        int(p.Burst),
			MinDuration:  time.Duration(p.MinDuration),
			MaxQueue:     cmp.Or(int(p.MaxQueue), limiter.NoQueue),
			QueueTimeout: time.Duration(p.QueueTimeout),
			Order:        limiter.Order(p.QueueOrder),
		},
		Steps:         p.ScaleSteps,
		ScaleInterval: time.Duration(p.ScaleInterval),
		MaxDuration:   time.Duration(p.MaxDuration),
		IdleTimeout:   time.Duration(p.IdleTimeout),
		StartTimeout:  time.Duration(p.StartTimeout),
		StopTimeout:   time.Duration(p.StopTimeout),
		DrainTimeout:  time.Duration(process.DrainTimeout),
		MaxAge:        time.Duration(p.MaxAge),
		ReadyPath:     string(p.ReadyPath),
		StopSignal:    syscall.Signal(p.StopSignal),
		MaxRequests:   int(p.MaxRequests),
		MaxMemory:     uint64(p.MaxMemory),
	}
	if len(opts.Command) > 0 {
		opts.MinWorkers = cmp.Or(int(p.Workers), int(p.MinWorkers))
		opts.MaxWorkers = int(cmp.Or(p.Workers, p.MaxWorkers))
	}
	return opts
}

func (p poolSettings) policy() proxy.Policy {
	return proxy.Policy{
		Deadline:     time.Duration(p.Deadline),
		Timeout:      time.Duration(p.Timeout),
		StopTimeout:  time.Duration(p.StopTimeout),
		OnAbort:      proxy.OnAbort(p.OnAbort),
		Release:      proxy.Release(p.Release),
		Retries:      int(p.Retries),
		RejectStatus: int(p.RejectStatus),
		Bypass:       p.Bypass,
		Priority:     proxy.DefaultPriority,
	}
}

func (p processSettings) proxyOptions() proxy.Options {
	return proxy.Options{
		ClientTimeout:  time.Duration(p.ClientTimeout),
		Buffer:         int64(p.Buffer),
		TrustedProxies: p.TrustedProxies,
	}
}
