package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The prefixes of variables. A pool's or route's own is followed by its name.
const (
	prefix      = "WEIR_"
	poolPrefix  = prefix + "POOL_"
	routePrefix = prefix + "ROUTE_"
)

// A Setting is one declaration from settings.go.
type Setting struct {
	Name    string // of its variable
	Default string
	Example string
	Help    string
	// Spawned settings have no meaning for an upstream.
	Spawned bool

	secret     bool
	key, field string // the name without the prefix, and in Go
}

// Settings lists every setting: the default pool's, the process's, and those of
// a route called NAME.
func Settings() []Setting {
	return slices.Concat(
		declared[poolSettings](prefix),
		declared[processSettings](prefix),
		declared[adminSettings](prefix),
		declared[routeSettings](routePrefix+"NAME_"),
	)
}

func declared[T any](prefix string) (settings []Setting) {
	for field := range reflect.TypeFor[T]().Fields() {
		tag := field.Tag.Get
		settings = append(settings, Setting{
			Name:    prefix + tag("env"),
			Default: tag("default"),
			Example: tag("example"),
			Help:    tag("help"),
			Spawned: tag("is") == "spawned",
			secret:  tag("is") == "secret",
			key:     tag("env"),
			field:   field.Name,
		})
	}
	return settings
}

// meansZero reports whether text is the setting's own word for having no value.
func (s Setting) meansZero(text string) bool {
	return (s.Default == "none" || s.Default == "auto") && strings.EqualFold(text, s.Default)
}

// hint shows the setting with a good value.
func (s Setting) hint() string { return "Example: " + s.Name + "=" + quote(s.Example) }

// quote makes text one word for a shell, or else shows what is invisible in it.
func quote(text string) string {
	special := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("+,-./:=@{}", r) }
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
