package proxy

import (
	"bytes"
	"encoding/hex"
	"path"
	"strings"

	"github.com/weir/weir/internal/http1"
)

// This file makes one of the many spellings of where a request is going.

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
