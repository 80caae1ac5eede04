package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUpstreamsAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"127.0.0.1:3000":          "127.0.0.1:3000",
		"App:03000":               "app:3000",
		":3000":                   "127.0.0.1:3000",
		"[::1]:3000":              "[::1]:3000",
		"HTTP://app":              "app:80",
		"http://app:3000/":        "app:3000",
		"unix:/run/App.sock":      "unix:/run/App.sock",
		"UNIX:///run/app.sock":    "unix:/run/app.sock",
		"unix:app.sock":           "unix:app.sock",
		"dns+http://app.svc:3000": "dns+app.svc:3000",
		"DNS+app_1:3000":          "dns+app_1:3000",
		"HTTPS://Api.example":     "https://api.example:443",
		"dns+h2c://app:50051":     "dns+h2c://app:50051",
	} {
		upstream, err := ParseUpstream(" " + text + "\r\n")
		require.NoError(t, err, text)
		assert.Equal(t, want, upstream.String())
		again, err := ParseUpstream(want)
		require.NoError(t, err)
		assert.Equal(t, upstream, again)
	}
}

func TestABadUpstreamIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "is not host:port",
		"app":                              "needs a host and a port",
		"3000":                             "needs a host and a port",
		"http://":                          "is not host:port",
		"app:http":                         "is not host:port",
		"app:0":                            "from 1 to 65535",
		"app:65536":                        "from 1 to 65535",
		"ftp://app":                        "http, https and h2c",
		"http://app:3000/api":              "has a path",
		"app:3000?x=1":                     "has a path",
		"/run/app.sock":                    "unix:PATH",
		"::1:3000":                         "[IPv6]:port",
		"http://me:secret@app":             "user name",
		"unix:":                            "needs a path",
		"dns+unix:/run/app.sock":           "cannot look up",
		"unix:" + strings.Repeat("x", 108): "107 bytes",
	} {
		_, err := ParseUpstream(text)
		if assert.ErrorContains(t, err, want, text) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}
