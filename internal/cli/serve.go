package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/demo"
	"github.com/weir/weir/internal/service"
)

const unknownSetting = "ignoring a variable that is not a setting"

func (p Program) serve(args []string) error {
	cfg, err := p.load(args)
	if err != nil {
		return err
	}
	log := cfg.Logger(p.Stderr)
	for _, name := range cfg.Unknown {
		log.Warn(unknownSetting, "name", name)
	}
	// Signals are caught before the ports open, so that none finds weir unprepared.
	signals := service.Signals()
	weir, err := service.Listen(cfg, p.Version, log)
	if err != nil {
		return err
	}
	return weir.Run(signals)
}

func (p Program) check(args []string) error {
	cfg, err := p.load(args)
	if err != nil {
		return err
	}
	for _, name := range cfg.Unknown {
		fmt.Fprintf(p.Stderr, "weir: %s: %q\n", unknownSetting, name)
	}
	table := tabwriter.NewWriter(p.Stdout, 0, 0, 2, ' ', 0)
	for _, value := range cfg.Values {
		if value.Origin == "" {
			fmt.Fprintln(table, value)
		}
	}
	for _, value := range cfg.Values {
		if value.Origin != "" {
			fmt.Fprintf(table, "%s\t# %s\n", value, value.Origin)
		}
	}
	writeRoutes(table, cfg.Routes)
	return table.Flush()
}

// writeRoutes writes comments, so that the whole output remains a file of settings.
func writeRoutes(table io.Writer, routes []config.Route) {
	fmt.Fprintln(table, "\n# A request takes the first of these that it matches:\n# pool\troute\tmatch")
	for _, route := range routes {
		var matches []string
		for _, match := range route.Match {
			matches = append(matches, match.String())
		}
		fmt.Fprintf(table, "# %s\t%s\t%s\n", route.PoolName, route.Name, cmp.Or(strings.Join(matches, ", "), "everything"))
	}
}

// load reads the settings. args are empty, or "--" and a command.
func (p Program) load(args []string) (config.Config, error) {
	if len(args) > 0 {
		if args[0] != "--" {
			return config.Config{}, usagef("put -- before the command, as in `weir check -- ./app`")
		}
		args = args[1:]
	}
	cfg, err := config.Load(p.Env, args)
	if err != nil {
		return cfg, UsageError{err}
	}
	return cfg, nil
}

func (p Program) demo(args []string) (err error) {
	opts := demo.Options{Length: time.Minute, Version: p.Version, AdminListen: p.Env["WEIR_ADMIN_LISTEN"]}
	if len(args) > 0 {
		opts.Length, err = time.ParseDuration(args[0])
	}
	if err != nil || opts.Length < time.Second || len(args) > 1 {
		return usagef("the demo takes one duration of at least 1s, as in `weir demo 3m`")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return demo.Run(ctx, opts, p.Stdout)
}
