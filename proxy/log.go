package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"
)

// logAccess writes the request's line. It has no query and no header but the
// id, since those are where secrets travel.
func (x *exchange) logAccess() {
	_, path := splitTarget(&x.request)
	if _, asks := x.jobID(); asks { // the id is the key to the answer
		path = []byte(JobsPath)
	} else if len(path) > 1 && path[0] != '/' { // an authority may have a password
		path = nil
	}
	line := slog.NewRecord(x.now, slog.LevelInfo, "request", 0)
	line.AddAttrs(
		slog.String("request_id", clip(x.requestID())),
		slog.String("peer", x.peer.address),
		slog.String("method", clip(x.request.Method())),
		slog.String("path", clip(path)),
		slog.String("pool", x.route.pool),
		slog.String("route", x.route.name),
		slog.Int("status", x.record.Status),
		slog.String("refusal", string(x.record.Refusal)),
		slog.Int64("queue_us", x.record.Waited.Microseconds()),
		slog.Int64("service_us", x.record.Service.Microseconds()),
	)
	_ = x.server.opts.AccessLog.Handle(context.Background(), line) // there is nowhere to report a log's failure
}

// maxLogged keeps a client from filling the log with long lines.
const maxLogged = 1 << 10

// clip also escapes what is not ASCII, as a URL would: JSON passes on some of what a terminal obeys.
func clip(text []byte) string {
	text = text[:min(len(text), maxLogged)]
	var safe strings.Builder
	safe.Grow(len(text))
	for _, c := range text {
		if c < utf8.RuneSelf {
			safe.WriteByte(c)
		} else {
			fmt.Fprintf(&safe, "%%%02X", c)
		}
	}
	return safe.String()
}

func (s *Server) warnUntrusted(from *peer) {
	s.untrusted.Do(func() {
		s.log.Warn("replacing forwarding headers from a peer that is not in WEIR_TRUSTED_PROXIES; add it there if it is your proxy",
			"peer", from.address)
	})
}

func (x *exchange) warnFailure(code Refusal, err error) {
	x.server.failures.Do(func() {
		x.server.log.Warn("a worker failed a request", "pool", x.route.pool, "code", string(code), "request_id", clip(x.requestID()), "error", err)
	})
}
