package rig

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Table is rows of equal length, the first being the heading.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// String returns the table as Markdown, with its columns lined up.
func (t Table) String() string {
	rule := make([]string, len(t[0]))
	for i := range rule {
		width := len("---")
		for _, row := range t {
			width = max(width, utf8.RuneCountInString(row[i]))
		}
		rule[i] = strings.Repeat("-", width)
	}
	var b strings.Builder
	for _, row := range slices.Concat(t[:1], Table{rule}, t[1:]) {
		for i, cell := range row {
			fmt.Fprintf(&b, "| %-*s ", len(rule[i]), cell)
		}
		b.WriteString("|\n")
	}
	return b.String()
}

// Median returns the middle of values, of which there must be one at least.
func Median[N ~int | ~int64 | ~uint64 | ~float64](values []N) N {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
