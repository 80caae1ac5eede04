package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir/weir/internal/demo"
)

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
