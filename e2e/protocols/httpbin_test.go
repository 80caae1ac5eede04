package protocols

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mccutchen/go-httpbin/v2/httpbin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// httpbinCalls are a method and a target, then headers, then after an empty line a body.
var httpbinCalls = []string{
	"GET /", "HEAD /", "OPTIONS /get", "GET /get?a=1&a=2&b=%2F;c", "HEAD /head", "POST /get", "GET /nowhere",
	"GET /headers\nX-A: 1\nX-A: 2\nX-B: é", "GET /ip", "GET /user-agent", "GET /anything/a%2Fb;c", "GET /anything//a", "TRACE /anything",
	"POST /post\nContent-Type: application/json\n\n{\"a\":[1]}",
	"POST /post\nContent-Type: multipart/form-data; boundary=b\n\n--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n",
	"PUT /put\nContent-Type: application/x-www-form-urlencoded\n\na=1&b=2", "PATCH /patch\n\n\x00\xff", "DELETE /delete", "POST /post",
	"POST /upload\n\n" + strings.Repeat("x", 500_000),
	"GET /status/204", "GET /status/304", "GET /status/300", "GET /status/401", "GET /status/418", "GET /status/503",
	"GET /redirect/2", "GET /absolute-redirect/1", "GET /relative-redirect/1", "GET /redirect-to?url=/get&status_code=307",
	"GET /cookies\nCookie: a=1; b=2", "GET /cookies/set?a=1", "GET /cookies/delete?a",
	"GET /basic-auth/u/p", "GET /basic-auth/u/p\nAuthorization: Basic dTpw", "GET /bearer\nAuthorization: Bearer t",
	"GET /etag/e\nIf-None-Match: \"e\"", "GET /etag/e\nIf-Match: \"f\"", "GET /cache/60", "GET /cache\nIf-None-Match: x",
	"GET /range/1000\nRange: bytes=10-19", "GET /range/1000\nRange: bytes=2000-", "GET /response-headers?X-A=1&X-A=2",
	"GET /gzip", "GET /deflate", "GET /encoding/utf8", "GET /base64/aGk=", "GET /html", "GET /json", "GET /xml", "GET /image/png", "GET /robots.txt",
	"GET /bytes/100000?seed=1", "GET /stream-bytes/100000?seed=1&chunk_size=999", "GET /stream/5", "GET /delay/10ms",
	"GET /drip?duration=20ms&delay=0&numbytes=4", "GET /sse?count=3&duration=20ms&delay=0", "GET /trailers?a=1&b=2",
}

// A seen is all of an answer that a client can see, but for the time.
type seen struct {
	Status          int
	Header, Trailer http.Header
	Length          int64
	Body            string
}

func TestHTTPBinAnswersThroughWeirAsItDoesDirectly(t *testing.T) {
	t.Parallel()
	app := serve(t, httpbin.New())
	for _, worker := range []string{"http", "h2c"} {
		w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": worker + "://" + app})
		direct, clients := transport(t, worker == "h2c"), []*http.Transport{transport(t, false), transport(t, true)}
		for _, text := range httpbinCalls {
			want := call(t, direct, app, text, "X-Forwarded-For: 127.0.0.1", "X-Forwarded-Proto: http", "X-Forwarded-Host: a")
			for _, client := range clients {
				assert.Equal(t, want, call(t, client, w.Addr, text), "%.80q from %v to %s", text, client.Protocols, worker)
			}
		}
	}
}

func call(t *testing.T, client *http.Transport, address, text string, fields ...string) seen {
	text, body, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(text, "\n")
	method, target, _ := strings.Cut(lines[0], " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address+target, strings.NewReader(body))
	require.NoError(t, err)
	request.Host, request.Header = "a", http.Header{"User-Agent": {"test"}, "X-Request-Id": {"1"}, "X-Request-Start": {"t=1"}}
	for _, field := range append(lines[1:], fields...) {
		key, value, _ := strings.Cut(field, ": ")
		request.Header.Add(key, value)
	}
	response, err := client.RoundTrip(request)
	require.NoError(t, err, lines[0])
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err, lines[0])

	timed := regexp.MustCompile(`"timestamp":\d+|dur=[\d.]+|\w+, \d+ \w+ \d+ [\d:]+ GMT`)
	for _, header := range []http.Header{response.Header, response.Trailer} {
		for _, values := range header {
			for i, value := range values {
				values[i] = timed.ReplaceAllString(value, "time")
			}
		}
	}
	return seen{response.StatusCode, response.Header, response.Trailer, response.ContentLength, timed.ReplaceAllString(string(content), "time")}
}
