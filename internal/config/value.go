package config

import (
	"fmt"
	"regexp"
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
	malformed error // why text could not be read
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
func (v Value) problem(cause string) error {
	subject := v.String()
	if v.Origin != "" {
		subject += " (" + v.Origin + ")"
	}
	return fmt.Errorf("%s: %s. %s", subject, cause, v.hint())
}
