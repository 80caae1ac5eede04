package proxy

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/weir/weir/internal/http1"
)

// A Match picks requests by method, host and path.
type Match struct {
	method, host string // empty for any
	path         string // clean, and with no closing slash: empty for the root
	below        bool   // takes in all below path
}

// ParseMatch reads "[METHOD ][HOST]/PATH". A closing slash takes in all below
// the path, and GET takes in HEAD.
func ParseMatch(text string) (Match, error) {
	var m Match
	words := strings.Fields(text)
	if len(words) == 2 && !strings.Contains(words[0], "/") {
		m.method, words = strings.ToUpper(words[0]), words[1:]
	}
	if len(words) != 1 || !strings.Contains(words[0], "/") {
		return Match{}, fmt.Errorf("%q is not [METHOD ][HOST]/PATH", text)
	}
	slash := strings.IndexByte(words[0], '/')
	host, rest := words[0][:slash], words[0][slash:]
	var err error
	switch {
	case strings.Trim(m.method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "":
		err = errors.New("does not begin with one method")
	case strings.ContainsAny(words[0], "*{"):
		err = errors.New("has a wildcard: end the path with a slash to take in all below it")
	case strings.ContainsAny(rest, "?#"):
		err = errors.New("has a query, but only the path is matched")
	case len(hostOf([]byte(host))) < len(strings.TrimSuffix(host, ".")):
		err = errors.New("has a scheme or a port, but only the host's name is matched")
	}
	if err != nil {
		return Match{}, fmt.Errorf("%q %w", text, err)
	}
	m.host, m.path, m.below = strings.ToLower(strings.TrimSuffix(host, ".")), string(cleanPath([]byte(rest))), strings.HasSuffix(rest, "/")
	return m, nil
}

// String returns text that ParseMatch reads back.
func (m Match) String() string {
	text := strings.TrimSpace(m.method + " " + m.host + m.path)
	if m.below || m.path == "" {
		text += "/"
	}
	return text
}

// A destination is what a request is matched by, with every spelling made one.
type destination struct{ method, host, path []byte }

func destinationOf(request *http1.Head) destination {
	host, target := splitTarget(request)
	return destination{request.Method(), hostOf(host), cleanPath(target)}
}

func (m *Match) matches(d *destination) bool {
	if len(d.path) < len(m.path) || string(d.path[:len(m.path)]) != m.path {
		return false
	}
	rest := d.path[len(m.path):]
	return (len(rest) == 0 || m.below && (rest[0] == '/' || m.path == "")) &&
		(m.host == "" || strings.EqualFold(m.host, string(d.host))) &&
		(m.method == "" || strings.EqualFold(m.method, string(d.method)) || m.method == "GET" && string(d.method) == "HEAD")
}

// splitTarget returns a request's authority and its raw path. An absolute target overrides Host.
func splitTarget(request *http1.Head) (authority, rawPath []byte) {
	authority, rawPath = request.Get(http1.Host), request.Target()
	if end := bytes.IndexAny(rawPath, "?#"); end >= 0 {
		rawPath = rawPath[:end]
	}
	if len(rawPath) == 0 || rawPath[0] == '/' {
		return authority, rawPath
	}
	if _, rest, absolute := bytes.Cut(rawPath, []byte("://")); absolute {
		authority, _, _ = bytes.Cut(rest, []byte("/"))
		return authority[bytes.LastIndexByte(authority, '@')+1:], rest[len(authority):]
	}
	return authority, rawPath
}

// hostOf takes the port and a closing dot off an authority.
func hostOf(authority []byte) []byte {
	if colon := bytes.LastIndexByte(authority, ':'); colon > bytes.LastIndexByte(authority, ']') {
		authority = authority[:colon]
	}
	return bytes.TrimSuffix(authority, []byte("."))
}

// cleanPath decodes a path, and drops its segments' parameters, its dot segments,
// and its doubled and closing slashes: all that one server or another ignores.
func cleanPath(raw []byte) []byte {
	if bytes.ContainsAny(raw, `%;\`) || bytes.Contains(raw, []byte("//")) || bytes.Contains(raw, []byte("/.")) {
		segments := strings.Split(strings.ReplaceAll(unescape(raw), `\`, "/"), "/")
		for i, segment := range segments {
			segments[i], _, _ = strings.Cut(segment, ";")
		}
		raw = []byte(path.Clean("/" + strings.Join(segments, "/")))
	}
	return bytes.TrimSuffix(raw, []byte("/"))
}

// unescape leaves a bad escape as it is, as most servers do, where url.PathUnescape
// would give up on the whole path.
func unescape(raw []byte) string {
	decoded := make([]byte, 0, len(raw))
	for i := 0; i < len(raw); i++ {
		if raw[i] == '%' && i+3 <= len(raw) {
			if longer, err := hex.AppendDecode(decoded, raw[i+1:i+3]); err == nil {
				decoded, i = longer, i+2
				continue
			}
		}
		decoded = append(decoded, raw[i])
	}
	return string(decoded)
}
