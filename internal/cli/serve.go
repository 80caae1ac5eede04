package cli

import (
	"log/slog"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/service"
)

const unknownSetting = "ignoring a variable that is not a setting"

func (p Program) serve(args []string) error {
	cfg, err := p.load(args)
	if err != nil {
		return err
	}
	lines := &batch{out: p.Stderr}
	defer lines.flush()
	log := slog.New(cfg.LogHandler(p.Stderr, prompt{lines}))
	if cfg.AccessLog {
		cfg.Proxy.AccessLog = cfg.LogHandler(p.Stderr, lines)
	}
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
