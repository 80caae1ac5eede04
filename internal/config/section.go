package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
)

// A section is the values of one struct of settings: the process's, a pool's or a route's.
type section struct {
	prefix string
	values []Value
}

// read returns the settings of type T whose variables begin with prefix. One
// that is malformed stays at zero, and is among the section's problems.
func read[T any](e Environment, prefix string) (settings T, s section) {
	s.prefix = prefix
	texts := map[string]string{}
	for _, setting := range declared[T](prefix) {
		v := Value{Setting: setting, text: e.get(setting.Name)}
		if v.text == "" {
			v.text, v.Origin = v.Default, "default"
		}
		if !v.meansZero(v.text) {
			texts[v.Name] = v.text
		}
		s.values = append(s.values, v)
	}
	err := env.ParseWithOptions(&settings, env.Options{Prefix: prefix, Environment: texts})
	failed, _ := errors.AsType[env.AggregateError](err)
	for _, err := range failed.Errors {
		// The library names the Go field, which means nothing to a user. Its other
		// errors are faults in a declaration, and would fail every test here.
		cause, _ := errors.AsType[env.ParseError](err)
		s.values[slices.IndexFunc(s.values, func(v Value) bool { return v.field == cause.Name })].malformed = cause.Err
	}
	return settings, s
}

// value finds a declared setting by its name without the prefix.
func (s section) value(key string) *Value {
	return &s.values[slices.IndexFunc(s.values, func(v Value) bool { return v.key == key })]
}

func (s section) changed(key string) bool { return s.value(key).changed() }

func (s section) malformed(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return s.value(key).malformed != nil })
}

// A rule is broken by a combination of settings that are each well formed.
type rule struct {
	broken bool
	// keys names the section's settings that are involved. The first is blamed.
	keys string
	// because may have $ for the section's prefix.
	because string
}

// problems returns the malformed values, then the broken rules. It passes over
// a rule that involves a malformed value, or blames one that is blamed already.
func (s section) problems(rules ...[]rule) (all []error) {
	for _, v := range s.values {
		switch {
		case v.malformed == nil:
		case regexp.MustCompile(`^("[^"]*"|'[^']*')$`).MatchString(v.text): // as docker --env-file passes them on
			all = append(all, v.problem("the quotes have become part of the value: remove them"))
		default:
			all = append(all, v.problem(v.malformed.Error()))
		}
	}
	blamed := map[string]bool{}
	for _, r := range slices.Concat(rules...) {
		if keys := strings.Fields(r.keys); r.broken && !s.malformed(keys...) && !blamed[keys[0]] {
			blamed[keys[0]] = true
			all = append(all, s.value(keys[0]).problem(strings.ReplaceAll(r.because, "$", s.prefix)))
		}
	}
	return all
}

// unused returns a rule against changing any of the settings for which why has a reason.
func (s section) unused(why func(Setting) string) (rules []rule) {
	for _, v := range s.values {
		rules = append(rules, rule{v.changed() && why(v.Setting) != "", v.key, why(v.Setting)})
	}
	return rules
}

// sectionPrefix returns the prefix of a named pool's or route's variables.
func sectionPrefix(kind, name string) string {
	return kind + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_"
}
