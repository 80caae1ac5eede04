// Command weir stands in front of an HTTP app. It lets in as much work as the
// app can do, queues or refuses the rest, and runs as many copies of the app as
// pay off. Run `weir help` for its settings and subcommands.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/weir/weir/internal/cli"
	"github.com/weir/weir/internal/config"
)

// version is set for a release, by -ldflags "-X main.version=1.2.3".
var version string

func main() {
	weir := cli.Program{
		Version: cli.Version(version),
		Env:     config.NewEnvironment(os.Environ()),
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
	}
	err := weir.Run(os.Args[1:])
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, "weir:", line)
	}
	if errors.As(err, new(cli.UsageError)) {
		os.Exit(2)
	}
	os.Exit(1)
}
