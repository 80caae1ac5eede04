package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// strays looks at the variables that begin like a setting and are none. A near
// miss is a problem. The others are only named, since an image or a script may
// have a WEIR_VERSION of its own.
func (e Environment) strays() (unknown []string, misspelt error) {
	var problems []error
	settings := Settings()
	for _, name := range slices.Sorted(maps.Keys(e)) {
		upper := strings.ToUpper(strings.TrimFunc(name, func(r rune) bool { return !isWordRune(r) }))
		known := slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == name })
		if known || !strings.HasPrefix(upper, Prefix) || e.get(name) == "" || isServiceLink(name, e[name]) {
			continue
		}
		nearest := slices.MinFunc(settings, func(a, b Setting) int { return distance(upper, a.Name) - distance(upper, b.Name) })
		// Two slips would turn a short name into an unrelated word.
		if distance(upper, nearest.Name) <= min(2, (len(nearest.Name)-len(Prefix))/3) {
			problems = append(problems, fmt.Errorf("%s: there is no such setting. Did you mean %s? %s",
				quote(name), nearest.Name, nearest.hint()))
		} else {
			unknown = append(unknown, name)
		}
	}
	return unknown, errors.Join(problems...)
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
