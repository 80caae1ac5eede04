package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/internal/config"
)

// Version returns the version that a release linked in, or else the one that
// the go command recorded: a module's version, or a checkout's tag or commit.
func Version(linked string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		linked = cmp.Or(linked, info.Main.Version)
	}
	return cmp.Or(strings.TrimPrefix(linked, "v"), "(devel)")
}

func (p Program) version([]string) error {
	_, err := fmt.Fprintln(p.Stdout, "weir", p.Version)
	return err
}

const introduction = `weir stands in front of an HTTP app. It lets in as much work as the app can do,
queues or refuses the rest, and runs as many copies of the app as pay off.

  WEIR_UPSTREAM=127.0.0.1:3000 weir              for an app that is already running
  weir -- gunicorn -b 127.0.0.1:{port} app:app   to spawn the app and scale it

A spawned app listens on {port} (also in $PORT) or on the Unix socket {socket}.
`

func (p Program) help([]string) error {
	table := tabwriter.NewWriter(p.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, introduction+"\nSubcommands:")
	for _, s := range p.subcommands() {
		fmt.Fprintf(table, "  weir %s %s\t%s\n", s.name, s.args, s.help)
	}
	fmt.Fprintln(table, "\nSettings come from the environment. Each is shown with its default:")
	for _, s := range config.Settings() {
		fmt.Fprintf(table, "  %s=%s\t%s\n", s.Name, s.Default, s.Help)
	}
	return table.Flush()
}
