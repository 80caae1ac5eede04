package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/internal/config"
)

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
