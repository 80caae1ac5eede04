package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/bench/internal/rig"
)

// A column is an app's results, by the name of the peer.
type column struct {
	app
	results map[string]result
}

// report prints the tables, and draws the charts, of all the results in a folder.
func report(w io.Writer, out string) error {
	var models, servers, spawned []column
	for _, a := range allApps() {
		c, err := readColumn(out, a)
		switch {
		case err != nil:
			return err
		case len(c.results) == 0:
			continue
		case a.model != nil:
			models = append(models, c)
		case a.command != nil:
			servers = append(servers, c)
		default:
			spawned = append(spawned, c)
		}
		if err := os.WriteFile(filepath.Join(out, a.name+".svg"), chart(c), 0o644); err != nil {
			return err
		}
	}
	fmt.Fprintln(w, "Goodput as a share of what is possible; median latency as a multiple of that with no load; mean workers.")
	for _, columns := range [][]column{models, servers, spawned} {
		if len(columns) > 0 {
			fmt.Fprintf(w, "\n%s", table(columns))
		}
	}
	return nil
}

func readColumn(out string, a app) (column, error) {
	c := column{a, map[string]result{}}
	for _, p := range a.peers() {
		text, err := os.ReadFile(resultPath(out, a, p))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var r result
		if err == nil {
			err = json.Unmarshal(text, &r)
		}
		if err != nil {
			return c, fmt.Errorf("reading the result of %s on %s: %w", p.name, a.name, err)
		}
		c.results[p.name] = r
	}
	return c, nil
}

func table(columns []column) rig.Table {
	t := rig.Table{{""}}
	for _, c := range columns {
		t[0] = append(t[0], c.name)
	}
	for _, p := range columns[0].peers() {
		row := []string{p.title}
		for _, c := range columns {
			row = append(row, c.cell(p.name))
		}
		if slices.Max(row[1:]) != "" {
			t.Add(row...)
		}
	}
	return t
}

func (c column) cell(peer string) string {
	r, ok := c.results[peer]
	if !ok {
		return ""
	}
	s, possible := r.Scored, c.possible
	switch possible {
	case 0:
		for _, other := range c.results {
			possible = max(possible, other.Scored.Goodput, 1)
		}
	case c.rate: // all that arrived
		possible = s.Offered
	}
	text := fmt.Sprintf("%.0f%%", 100*s.Goodput/possible)
	if s.Goodput > 0 {
		text += fmt.Sprintf(", %.1f", s.Median/c.service.Seconds())
	}
	if c.callable != "" {
		text += fmt.Sprintf(", %.0f", s.Workers)
	}
	return text
}
