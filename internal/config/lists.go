package config

import (
	"errors"
	"fmt"
	"mime"
	"net/netip"
	"regexp"
	"strings"
	"unicode"

	"github.com/mattn/go-shellwords"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/proxy"
)

type (
	upstreams  []worker.Upstream
	ranges     []netip.Prefix
	urlPath    string
	urlPaths   []string
	command    []string
	names      []string
	matches    []proxy.Match
	headerName string
	mediaType  string
)

// items splits a list at commas, spaces and line ends.
func items(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (u *upstreams) UnmarshalText(text []byte) error {
	for _, item := range items(text) {
		upstream, err := worker.ParseUpstream(item)
		if err != nil {
			return err
		}
		*u = append(*u, upstream)
	}
	return nil
}

func (r *ranges) UnmarshalText(text []byte) error {
	named := map[string]string{
		"none":     "",
		"loopback": "127.0.0.0/8 ::1/128",
		// Who trusts the network around a machine trusts the machine too.
		"private": "loopback 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7",
	}
	for _, item := range items(text) {
		if members, ok := named[strings.ToLower(item)]; ok {
			_ = r.UnmarshalText([]byte(members)) // those above are well formed
		} else if prefix, err := netip.ParsePrefix(item); err == nil {
			*r = append(*r, prefix.Masked())
		} else if ip, err := netip.ParseAddr(item); err == nil {
			*r = append(*r, netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()))
		} else {
			return fmt.Errorf("%q is not an IP address, a range, loopback or private", item)
		}
	}
	return nil
}

func (p *urlPath) UnmarshalText(text []byte) error {
	if text[0] != '/' || strings.ContainsFunc(string(text), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("must begin with /, and have spaces and non-ASCII letters percent-encoded")
	}
	*p = urlPath(text)
	return nil
}

func (p *urlPaths) UnmarshalText(text []byte) error {
	*p = items(text)
	for _, item := range *p {
		if err := new(urlPath).UnmarshalText([]byte(item)); err != nil {
			return fmt.Errorf("%q %w", item, err)
		}
		if strings.ContainsAny(item, "*?") {
			return fmt.Errorf("%q must be an exact path, with no wildcard or query", item)
		}
	}
	return nil
}

func (n *names) UnmarshalText(text []byte) error {
	for _, item := range items(text) {
		switch name := strings.ToLower(item); {
		case !regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`).MatchString(name):
			return fmt.Errorf("%q is not a name of letters and digits, with _ or - between them", item)
		case name == DefaultName || name == NoName:
			return fmt.Errorf("the name %q is reserved", item)
		default:
			*n = append(*n, name)
		}
	}
	return nil
}

// UnmarshalText does not split at spaces, since one follows a method.
func (m *matches) UnmarshalText(text []byte) error {
	for item := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		match, err := proxy.ParseMatch(item)
		if err != nil {
			return err
		}
		*m = append(*m, match)
	}
	return nil
}

func (h *headerName) UnmarshalText(text []byte) error {
	if !regexp.MustCompile(`^[\w.-]+$`).Match(text) {
		return errors.New("not the name of one header")
	}
	*h = headerName(text)
	return nil
}

func (m *mediaType) UnmarshalText(text []byte) error {
	name, _, err := mime.ParseMediaType(string(text))
	if err != nil || !strings.Contains(name, "/") || strings.ContainsFunc(string(text), unicode.IsControl) {
		return errors.New("not a media type")
	}
	*m = mediaType(text)
	return nil
}

func (c *command) UnmarshalText(text []byte) (err error) {
	// A backslash at the end of a line continues it, as in a shell.
	line := strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(string(text))
	parser := shellwords.NewParser()
	*c, err = parser.Parse(line)
	switch {
	case err != nil:
		return errors.New("has an unclosed quote or an unquoted bracket")
	case parser.Position >= 0: // it stopped early, at an operator
		return errors.New("has an unquoted ; & | < or >, but no shell runs it: write sh -c '...'")
	}
	return nil
}
