// Package cli reads weir's arguments and runs its subcommands.
package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/demo"
)

// A Program is weir with its surroundings.
type Program struct {
	Version        string
	Env            config.Environment
	Stdout, Stderr io.Writer
}

// A UsageError is a fault in the arguments or settings, which trying again will not cure.
type UsageError struct{ error }

func usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

type subcommand struct {
	name, args string // a subcommand with no args in its usage is given none
	help       string
	run        func(args []string) error
}

func (p Program) subcommands() []subcommand {
	return []subcommand{
		{"demo", "[DURATION]", "put a built-in app under load, and show what weir decides", p.demo},
		{"check", "[-- COMMAND...]", "check the settings and print those in effect", p.check},
		{"status", "[--json]", "show what the running weir is doing", p.status},
		{"health", "", "exit 0 if the running weir is ready, else 1", p.health},
		{"drain", "", "make the running weir finish its work and exit", p.drain},
		{"install", "DIR", "copy this program to DIR/weir", p.install},
		{"version", "", "print the version", p.version},
		{"help", "", "print this text", p.help},
	}
}

// Run does what the arguments after the program's name say.
func (p Program) Run(args []string) error {
	if len(args) == 0 || args[0] == "--" {
		return p.serve(args)
	}
	name, rest := args[0], args[1:]
	switch {
	case name == demo.AppArgument && len(rest) == 2:
		return demo.ServeApp(rest[0], rest[1])
	case name == "--version" || name == "-v":
		return p.version(nil)
	}
	all := p.subcommands()
	i := slices.IndexFunc(all, func(s subcommand) bool { return s.name == name })
	switch {
	case isHelp(name) || i >= 0 && len(rest) > 0 && (name == "help" || isHelp(rest[0])):
		return p.help(nil)
	case strings.HasPrefix(name, "-"):
		return usagef("there is no flag %q: settings come from the environment, and `weir help` lists them", name)
	case i < 0:
		return usagef("there is no subcommand %q: see `weir help`, or put -- before a command that weir should spawn", name)
	case all[i].args == "" && len(rest) > 0:
		return usagef("`weir %s` takes no arguments", name)
	}
	return all[i].run(rest)
}

func isHelp(arg string) bool { return arg == "-h" || arg == "-help" || arg == "--help" }
