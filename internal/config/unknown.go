package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// strays looks at the variables that begin like a setting and are none. A near
// miss is a problem, as is any that is meant for a pool or a route. The others
// are only named, since an image or a script may have a WEIR_VERSION of its own.
func (e Environment) strays(sections []section) (unknown []string, problems []error) {
	var known []Value
	for _, s := range sections {
		known = append(known, s.values...)
	}
	for _, name := range slices.Sorted(maps.Keys(e)) {
		upper := strings.ToUpper(strings.TrimFunc(name, func(r rune) bool { return !isWordRune(r) }))
		if !strings.HasPrefix(upper, prefix) || e.get(name) == "" || isServiceLink(name, e[name]) ||
			slices.ContainsFunc(known, func(v Value) bool { return v.Name == name }) {
			continue
		}
		nearest := slices.MinFunc(known, func(a, b Value) int { return distance(upper, a.Name) - distance(upper, b.Name) })
		list := listOf(upper)
		listed := slices.ContainsFunc(sections, func(s section) bool {
			return s.prefix != prefix && strings.HasPrefix(strings.ReplaceAll(upper, "-", "_"), s.prefix)
		})
		switch {
		case list != "" && !listed:
			problems = append(problems, fmt.Errorf("%s: its name is not in %s%s. Add the name there, or unset this", quote(name), prefix, list))
		// Two slips would turn a short name into an unrelated word.
		case distance(upper, nearest.Name) <= min(2, len(nearest.key)/3):
			problems = append(problems, fmt.Errorf("%s: there is no such setting. Did you mean %s? %s", quote(name), nearest.Name, nearest.hint()))
		case list != "":
			problems = append(problems, fmt.Errorf("%s: there is no such setting. See `weir help`", quote(name)))
		default:
			unknown = append(unknown, name)
		}
	}
	return unknown, problems
}

// listOf returns the key of the setting that lists a variable's pool or route,
// or "" if the variable is for neither.
func listOf(name string) string {
	switch {
	case strings.HasPrefix(name, poolPrefix):
		return "POOLS"
	case strings.HasPrefix(name, routePrefix):
		return "ROUTES"
	}
	return ""
}

// distance counts the slips between two names. The right words or letters in
// another order, as in WORKERS_MAX and LIMTI, count as one.
func distance(a, b string) int {
	slips := levenshtein.ComputeDistance(a, b)
	if slices.Equal(slices.Sorted(strings.SplitSeq(a, "")), slices.Sorted(strings.SplitSeq(b, ""))) {
		return min(slips, 1)
	}
	return slips
}

// isServiceLink knows the variables that Kubernetes sets for a Service whose
// name begins with "weir". WEIR_PORT=9000 is not one: a person typed that.
func isServiceLink(name, value string) bool {
	return regexp.MustCompile(`_SERVICE_(HOST|PORT)(_|$)|_PORT_\d+_(TCP|UDP|SCTP)`).MatchString(name) ||
		strings.HasSuffix(name, "_PORT") && strings.Contains(value, "://")
}
