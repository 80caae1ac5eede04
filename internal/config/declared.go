package config

import (
	"reflect"
	"strconv"
	"strings"
	"unicode"
)

// Prefix begins the name of every setting.
const Prefix = "WEIR_"

// A Setting is one declaration from settings.go.
type Setting struct {
	Name    string // with the prefix
	Default string
	Example string
	Help    string
	// Spawned settings have no meaning for an upstream.
	Spawned bool

	secret bool
	field  string
}

// Settings lists every setting.
func Settings() []Setting { return declared(reflect.TypeFor[allSettings]()) }

func declared(group reflect.Type) (settings []Setting) {
	for field := range group.Fields() {
		tag := field.Tag.Get
		if tag("env") == "" {
			settings = append(settings, declared(field.Type)...)
			continue
		}
		settings = append(settings, Setting{
			Name:    Prefix + tag("env"),
			Default: tag("default"),
			Example: tag("example"),
			Help:    tag("help"),
			Spawned: tag("is") == "spawned",
			secret:  tag("is") == "secret",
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
