// Package config turns the environment into each package's options.
//
// settings.go declares every setting, and its field's type reads the text. The
// process, each pool and each route is a section, with rules against settings
// that contradict each other. All that is wrong is reported at once, a line for
// each fault, with the variable's name and an example.
package config

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/proxy"
)

// Names that no listed pool or route may have.
const (
	// DefaultName is the pool of the plain WEIR_ settings, and each pool's own route.
	DefaultName = "default"
	// NoName is the route of requests that matched none.
	NoName = "none"
)

// ErrNoApp means that weir was given no upstream, command or pool.
var ErrNoApp = errors.New("name an app, as in `WEIR_UPSTREAM=127.0.0.1:3000 weir` or " +
	"`weir -- gunicorn -b 127.0.0.1:{port} app:app`, or try `weir demo`")

// Config is all that weir was told.
type Config struct {
	Listen, AdminListen      Address
	AdminToken               string
	TLSCert, TLSKey          string // both or neither
	DrainDelay, DrainTimeout time.Duration
	AccessLog                bool
	// Proxy has zero for MaxConnections if that is to be worked out, and no AccessLog.
	Proxy proxy.Options
	// Pools has at least one, and the default pool first if there is one.
	Pools []worker.Options
	// Routes is in the order that they match.
	Routes []Route
	// Jobs has no Dir if there are none.
	Jobs jobs.Options

	// Values has the text in effect for each setting that applies.
	Values []Value
	// Unknown names the variables that have the prefix and mean nothing to weir.
	Unknown []string

	logLevel  logLevel
	logFormat logFormat
}

// Load reads the settings. args are the program's arguments after "--".
func Load(env Environment, args []string) (Config, error) {
	g := readAll(env, args)
	unknown, strays := env.strays(g.sections())
	if err := errors.Join(append(strays, g.problems()...)...); err != nil {
		return Config{}, err
	}
	process := g.process
	cfg := Config{
		Listen:       process.Listen,
		AdminListen:  g.admin.AdminListen,
		AdminToken:   g.admin.AdminToken,
		TLSCert:      process.TLSCert,
		TLSKey:       process.TLSKey,
		DrainDelay:   time.Duration(process.DrainDelay),
		DrainTimeout: time.Duration(process.DrainTimeout),
		AccessLog:    bool(process.AccessLog),
		Proxy: proxy.Options{
			TrustedProxies: process.TrustedProxies,
			MaxConnections: int(process.MaxConnections),
			Buffer:         int64(process.Buffer),
			ClientTimeout:  time.Duration(process.ClientTimeout),
			Jobs:           proxy.Jobs{Match: process.JobsMatch},
		},
		Jobs:      jobs.Options{Dir: process.JobsDir, TTL: time.Duration(process.JobsTTL), MaxSize: int64(process.JobsMaxSize)},
		Routes:    inMatchOrder(g.routes, g.pools),
		Values:    slices.Concat(process.values, g.admin.values),
		Unknown:   unknown,
		logLevel:  process.LogLevel,
		logFormat: process.LogFormat,
	}
	for _, p := range g.pools {
		cfg.Pools = append(cfg.Pools, p.workerOptions(process.processSettings))
		cfg.Values = append(cfg.Values, p.applying()...)
	}
	for _, r := range g.routes {
		cfg.Values = append(cfg.Values, r.values...)
	}
	return cfg, nil
}

// AdminAddress reads only where the admin port is, for a subcommand that calls it.
func AdminAddress(env Environment) (Address, error) {
	settings, s := read[adminSettings](env, prefix)
	return settings.AdminListen, errors.Join(s.problems()...)
}

// LogHandler returns a handler of the chosen level, and of the format chosen for
// out, that writes to via.
func (c Config) LogHandler(out, via io.Writer) slog.Handler {
	opts := &slog.HandlerOptions{Level: slog.Level(c.logLevel)}
	file, isFile := out.(*os.File)
	if c.logFormat == "text" || c.logFormat == "" && isFile && term.IsTerminal(int(file.Fd())) {
		return slog.NewTextHandler(via, opts)
	}
	return slog.NewJSONHandler(via, opts)
}
