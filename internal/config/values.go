package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
)

// Environment maps the names of variables to their values.
type Environment map[string]string

// NewEnvironment reads the result of [os.Environ].
func NewEnvironment(environ []string) Environment { return env.ToMap(environ) }

func (e Environment) get(name string) string { return strings.TrimSpace(e[name]) }

// A Value is the text in effect for a setting.
type Value struct {
	Setting
	// Origin says where the text came from, unless that was the setting's variable.
	Origin string

	text      string
	malformed bool
}

// String returns an assignment that a shell can read, with a secret or the password in a URL hidden.
func (v Value) String() string {
	if v.secret && v.changed() {
		return v.Name + "=..."
	}
	return v.Name + "=" + quote(regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(v.text, "://...@"))
}

func (v Value) changed() bool { return !strings.EqualFold(v.text, v.Default) }

// problem words a fault in the value.
func (v Value) problem(format string, args ...any) error {
	subject := v.String()
	if v.Origin != "" {
		subject += " (" + v.Origin + ")"
	}
	return fmt.Errorf("%s: %s. %s", subject, fmt.Sprintf(format, args...), v.hint())
}

type values []Value

// values fills in the defaults, two of which depend on where weir runs.
func (e Environment) values(args []string) (all values) {
	for _, setting := range Settings() {
		v := Value{Setting: setting, text: e.get(setting.Name)}
		if v.text == "" {
			v.text, v.Origin = setting.Default, "default"
		}
		all = append(all, v)
	}
	spawns := len(args) > 0 || all.named("COMMAND").changed()
	if v := all.named("LISTEN"); v.Origin != "" && spawns && e.get("PORT") != "" {
		v.text, v.Origin = ":"+e.get("PORT"), "from PORT"
	}
	if v := all.named("DRAIN_DELAY"); v.Origin != "" && e.get("KUBERNETES_SERVICE_HOST") != "" {
		v.text, v.Origin = "5s", "default in Kubernetes"
	}
	return all
}

// named finds a declared setting by its name without the prefix.
func (all values) named(name string) *Value {
	return &all[slices.IndexFunc(all, func(v Value) bool { return v.Name == Prefix+name })]
}

// applying leaves out the settings for the other way of having an app.
func (all values) applying(addressed bool) []Value {
	return slices.DeleteFunc(slices.Clone(all), func(v Value) bool {
		namesApp := v.Name == Prefix+"UPSTREAM" || v.Name == Prefix+"COMMAND"
		return addressed && v.Spawned || namesApp && !v.changed()
	})
}

// parse fills a struct of settings, and marks the values that it cannot read.
func (all values) parse(settings any) error {
	texts := map[string]string{}
	for _, v := range all {
		if !v.meansZero(v.text) {
			texts[v.Name] = v.text
		}
	}
	err := env.ParseWithOptions(settings, env.Options{Prefix: Prefix, Environment: texts})
	failed, _ := errors.AsType[env.AggregateError](err)
	for i, err := range failed.Errors {
		// The library names the Go field, which means nothing to a user.
		if cause, ok := errors.AsType[env.ParseError](err); ok {
			v := &all[slices.IndexFunc(all, func(v Value) bool { return v.field == cause.Name })]
			v.malformed = true
			if regexp.MustCompile(`^("[^"]*"|'[^']*')$`).MatchString(v.text) { // as docker --env-file passes them on
				cause.Err = errors.New("the quotes have become part of the value: remove them")
			}
			failed.Errors[i] = v.problem("%v", cause.Err)
		}
	}
	return errors.Join(failed.Errors...)
}
