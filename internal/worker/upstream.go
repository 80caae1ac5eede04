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
}

// ParseUpstream reads host:port, http://host[:port] or unix:PATH. With dns+
// before either of the first two, each of the host's addresses is a worker. A
// missing host is 127.0.0.1.
func ParseUpstream(text string) (Upstream, error) {
	text = strings.TrimSpace(text)
	rest, resolve := cutFold(text, "dns+")
	u := Upstream{Network: "tcp", Resolve: resolve}
	var err error
	if path, ok := cutFold(rest, "unix:"); ok {
		u.Network, u.Address = "unix", strings.TrimPrefix(path, "//")
		err = u.checkSocket()
	} else {
		u.Address, err = hostPort(rest)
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
	switch {
	case u.Network == "unix":
		return "unix:" + u.Address
	case u.Resolve:
		return "dns+" + u.Address
	}
	return u.Address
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

func hostPort(text string) (string, error) {
	defaultPort := "80"
	if !strings.Contains(text, "://") {
		text, defaultPort = "http://"+text, ""
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return "", errors.New("is not host:port, [IPv6]:port, http://host:port or unix:PATH")
	}
	host, port := cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), defaultPort)
	number, _ := strconv.ParseUint(port, 10, 64)
	switch {
	case u.Scheme != "http":
		return "", fmt.Errorf("asks for %s, but weir speaks plain http to workers", u.Scheme)
	case u.User != nil:
		return "", errors.New("has a user name, which weir would not send")
	case port == "":
		return "", errors.New("needs a host and a port, as in 127.0.0.1:3000")
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return "", errors.New("has a path, but weir passes each request's own on unchanged")
	case number < 1 || number > 65535:
		return "", errors.New("needs a port from 1 to 65535")
	}
	return net.JoinHostPort(strings.ToLower(host), strconv.FormatUint(number, 10)), nil
}

// cutFold is strings.CutPrefix in any letter case.
func cutFold(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}
