// Package demo runs a real weir in front of a built-in app, sends it load, and
// tells what happens. Everything is on loopback.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/service"
)

const freePort = "127.0.0.1:0"

// Options configures [Run].
type Options struct {
	// Length is the time that the whole story takes.
	Length  time.Duration
	Version string
	// AdminListen is as the setting. Empty means a free port.
	AdminListen string
}

// Run tells the story to out. If ctx ends first, it skips to the summary.
func Run(ctx context.Context, opts Options, out io.Writer) error {
	db := new(database)
	dbListener, err := net.Listen("tcp", freePort)
	if err != nil {
		return err
	}
	dbServer := &http.Server{Handler: db}
	defer dbServer.Close()
	go dbServer.Serve(dbListener) //nolint:errcheck // a failure would show as failed requests

	weir, err := listen(opts, "http://"+dbListener.Addr().String())
	if err != nil {
		return err
	}
	fmt.Fprintf(out, introduction, weir.AdminAddr())

	stop := make(chan os.Signal, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return weir.Run(stop) })
	s := story{weir: weir, db: db, clients: newClients("http://" + weir.Addr().String()), out: out}
	s.tell(ctx, opts.Length)
	stop <- syscall.SIGTERM
	return group.Wait()
}

const introduction = `weir is running a built-in app. Each worker handles one request at a time, and all
share one database. weir may run up to 32 workers, and queue a request for 1 s. How
many workers pay off, and how many requests to let in, it has to find out.

Watch it live at http://%s
`

func listen(opts Options, databaseURL string) (*service.Service, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(config.Environment{
		"WEIR_LISTEN":       freePort,
		"WEIR_ADMIN_LISTEN": cmp.Or(strings.TrimSpace(opts.AdminListen), freePort),
		// The defaults would depend on the machine, and outlast the story.
		"WEIR_MAX_WORKERS":   "32",
		"WEIR_QUEUE_TIMEOUT": "1s",
		"WEIR_IDLE_TIMEOUT":  "5s",
	}, []string{self, AppArgument, "127.0.0.1:{port}", databaseURL})
	if err != nil {
		return nil, err
	}
	return service.Listen(cfg, opts.Version, slog.New(slog.DiscardHandler))
}
