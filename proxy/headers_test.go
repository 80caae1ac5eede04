package proxy

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// seen returns the head that the worker gets for a request.
func (r *rig) seen(text string) string {
	client, call := r.send(text), r.next()
	call.reply(okay)
	client.expect("HTTP/1.1 200 OK\r\n")
	return call.head
}

func TestWorkerSeesTheClientsHeadAndWhatWeirAdds(t *testing.T) {
	t.Parallel()
	head := start(t).seen("GET //a;b/%2F?c HTTP/1.1\r\nz-First: 1\r\nhOST: Example.com:81\r\nConnection: X-Private\r\n" +
		"X-Private: 1\r\nKeep-Alive: 5\r\nProxy-Authorization: a\r\nTE: gzip, trailers\r\nz-first: 2\r\n\r\n")
	assert.Regexp(t, "^"+regexp.QuoteMeta("GET //a;b/%2F?c HTTP/1.1\r\nz-First: 1\r\nhOST: Example.com:81\r\nz-first: 2\r\nTE: trailers\r\n"+
		"X-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: http\r\nX-Forwarded-Host: Example.com:81\r\n")+
		`X-Request-Id: [0-9a-f]{32}\r\nX-Request-Start: t=\d{10}\.\d{3}\r\n\r\n$`, head)
}

func TestEachRequestGetsItsOwnID(t *testing.T) {
	t.Parallel()
	r, id := start(t), regexp.MustCompile(`X-Request-Id: \w+`)
	first := id.FindString(r.seen(get))
	assert.NotEqual(t, first, id.FindString(r.seen(get)))
}

func TestRequestOfHTTP10GetsAHost(t *testing.T) {
	t.Parallel()
	r := start(t)
	assert.Contains(t, r.seen("GET / HTTP/1.0\r\n\r\n"), "GET / HTTP/1.1\r\nHost: "+r.app.Addr().String()+"\r\n")
}

var claims = []string{
	"X-Forwarded-For: 1.1.1.1", "X-Forwarded-Proto: https", "X-Forwarded-Host: b", "X-Forwarded-Ssl: on", "X_Forwarded_For: 3.3.3.3",
	"X-Real-IP: 1.1.1.1", "Forwarded: for=1.1.1.1", "X-Request-Id: mine", "X-Request-Start: t=1", "x-forwarded-for: 2.2.2.2",
}

func TestTrustedPeersForwardingHeadersAreKept(t *testing.T) {
	t.Parallel()
	sent := request("GET /", claims...)
	assert.Equal(t, strings.Replace(sent, "2.2.2.2", "2.2.2.2, 127.0.0.1", 1), start(t).seen(sent))
}

func TestOtherPeersForwardingHeadersAreReplacedWithOneLogLine(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.TrustedProxies = nil })
	want := request("GET /", "X-Request-Id: mine", "X-Request-Start: t=1", "X-Forwarded-For: 127.0.0.1", "X-Forwarded-Proto: http",
		"X-Forwarded-Host: a", "X-Real-IP: 127.0.0.1", "Forwarded: for=127.0.0.1;proto=http")
	for range 2 {
		assert.Equal(t, want, r.seen(request("GET /", claims...)))
	}
	assert.Equal(t, 1, r.log.count("WEIR_TRUSTED_PROXIES"))
}

func TestHeadersCanOnlyShortenTheDeadlineAndWhatRemainsIsForwarded(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.Deadline = time.Hour })
	for _, c := range []struct {
		field, forwarded string
		want             time.Duration
	}{
		{"A: b", `Weir-Deadline: (\d+)ms`, time.Hour},
		{"Weir-Deadline: 2h", `Weir-Deadline: (\d+)ms`, time.Hour},
		{"weir-deadline: 10M", `weir-deadline: (\d+)ms`, 10 * time.Minute},
		{"grpc-timeout: 20M", `grpc-timeout: (\d+)m\r`, 20 * time.Minute},
		{"grpc-timeout: 99999999H", `grpc-timeout: (\d+)m\r`, time.Hour},
		{"x-envoy-expected-rq-timeout-ms: 600000", `-ms: (\d+)\r`, 10 * time.Minute},
		{"x-envoy-expected-rq-timeout-ms: 0", `-ms: (\d+)\r`, time.Hour},
	} {
		match := regexp.MustCompile(c.forwarded).FindStringSubmatch(r.seen(request("GET /", c.field)))
		require.NotNil(t, match, c.field)
		ms, _ := strconv.ParseInt(match[1], 10, 64)
		assert.LessOrEqual(t, ms, c.want.Milliseconds(), c.field)
		assert.Greater(t, ms, (c.want - patience).Milliseconds(), c.field)
	}
}
