package worker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// maxSocketPath is the longest path that a Unix socket's address holds on Linux.
const maxSocketPath = 107

// An Upstream is where an app that weir does not run can be reached.
type Upstream struct {
	// Network and Address are as for net.Dial.
	Network, Address string
	// Resolve makes a worker of each address that the host's name has.
	Resolve bool
	// Secure, if set, has TLS spoken, and is the host:port to verify and to ask for.
	Secure string
	// H2C has HTTP/2 spoken, without TLS.
	H2C bool
}

// ParseUpstream reads host:port, unix:PATH, or a URL of http, https or h2c with no
// path. With dns+ before it, each of the host's addresses is a worker. A missing
// host is 127.0.0.1.
func ParseUpstream(text string) (Upstream, error) {
	text = strings.TrimSpace(text)
	rest, resolve := cutFold(text, "dns+")
	u := Upstream{Network: "tcp", Resolve: resolve}
	var err error
	if path, ok := cutFold(rest, "unix:"); ok {
		u.Network, u.Address = "unix", strings.TrimPrefix(path, "//")
		err = u.checkSocket()
	} else {
		err = u.readURL(rest)
	}
	if err != nil {
		if strings.Contains(text, "@") && u.Network == "tcp" {
			text = "…" + text[strings.LastIndex(text, "@"):] // keeps a password out of the log
		}
		return Upstream{}, fmt.Errorf("%q %w", text, err)
	}
	return u, nil
}

// String returns text that ParseUpstream reads back.
func (u Upstream) String() string {
	prefix := ""
	if u.Resolve {
		prefix = "dns+"
	}
	switch {
	case u.Network == "unix":
		prefix = "unix:"
	case u.Secure != "":
		prefix += "https://"
	case u.H2C:
		prefix += "h2c://"
	}
	return prefix + u.Address
}

func (u Upstream) checkSocket() error {
	switch {
	case u.Resolve:
		return errors.New("is a socket, which dns+ cannot look up")
	case u.Address == "":
		return errors.New("needs a path, as in unix:/run/app.sock")
	case len(u.Address) > maxSocketPath:
		return fmt.Errorf("has a path over the %d bytes that a socket allows", maxSocketPath)
	}
	return nil
}

func (u *Upstream) readURL(text string) error {
	defaultPort := "80"
	if !strings.Contains(text, "://") {
		text, defaultPort = "http://"+text, ""
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return errors.New("is not host:port, [IPv6]:port, http://host:port or unix:PATH")
	}
	if parsed.Scheme == "https" {
		defaultPort = "443"
	}
	host, port := cmp.Or(parsed.Hostname(), "127.0.0.1"), cmp.Or(parsed.Port(), defaultPort)
	number, _ := strconv.ParseUint(port, 10, 64)
	switch {
	case parsed.Scheme != "http" && parsed.Scheme != "https" && parsed.Scheme != "h2c":
		return fmt.Errorf("asks for %s, but weir speaks http, https and h2c to workers", parsed.Scheme)
	case parsed.User != nil:
		return errors.New("has a user name, which weir would not send")
	case port == "":
		return errors.New("needs a host and a port, as in 127.0.0.1:3000")
	case strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.Fragment != "":
		return errors.New("has a path, but weir passes each request's own on unchanged")
	case number < 1 || number > 65535:
		return errors.New("needs a port from 1 to 65535")
	}
	u.Address, u.H2C = net.JoinHostPort(strings.ToLower(host), strconv.FormatUint(number, 10)), parsed.Scheme == "h2c"
	if parsed.Scheme == "https" {
		u.Secure = u.Address
	}
	return nil
}

// cutFold is strings.CutPrefix in any letter case.
func cutFold(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}
