package proxy

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var headRules = []rule{
	{"the worker sees the client's head and what weir adds", nil, func(t *testing.T, p *pair) {
		p.ask("GET /", "X-A: 1", "X-A: 2", "X-Empty: ", "Cookie: a=1; b=2", "Te: trailers", "Proxy-Authorization: x", "X-Forwarded-For: 10.0.0.1")
		r := p.next().r
		host := "a"
		if p.to.secure {
			host = p.app.Listener.Addr().String()
		}
		assert.Equal(t, host, r.Host)
		assert.Regexp(t, "^[0-9a-f]{32}$", r.Header.Get("X-Request-Id"))
		assert.Regexp(t, `^t=\d+\.\d{3}$`, r.Header.Get("X-Request-Start"))
		maps.DeleteFunc(r.Header, func(key string, _ []string) bool { return strings.HasPrefix(key, "X-Request-") })
		assert.Equal(t, http.Header{
			"X-A": {"1", "2"}, "X-Empty": {""}, "Cookie": {"a=1; b=2"}, "Te": {"trailers"},
			"X-Forwarded-For": {"10.0.0.1, 127.0.0.1"}, "X-Forwarded-Proto": {p.from.scheme()}, "X-Forwarded-Host": {"a"},
		}, r.Header)
	}},
	{"a stranger's forwarding headers are replaced", func(s *settings) { s.TrustedProxies = nil }, func(t *testing.T, p *pair) {
		p.ask("GET /", "X-Forwarded-For: 10.0.0.1", "X-Forwarded-Proto: ftp", "X_Forwarded_For: 10.0.0.1")
		header := p.next().r.Header
		assert.Equal(t, []string{"127.0.0.1"}, header.Values("X-Forwarded-For"))
		assert.Equal(t, []string{p.from.scheme()}, header.Values("X-Forwarded-Proto"))
		assert.Empty(t, header.Values("X_Forwarded_For"))
	}},
	{"odd targets pass unchanged", nil, func(t *testing.T, p *pair) {
		for _, line := range []string{"GET /a;b=c", "GET //a//b", "GET /a%2Fb%2f", "GET /a/../b?", "GET /?a=%zz;b", "GET /{a}|^", "PURGE /", "OPTIONS *"} {
			q, v := p.ask(line), p.next()
			assert.Equal(t, line, v.r.Method+" "+v.r.RequestURI)
			v.reply("")
			q.gets(200, "")
		}
	}},
	{"nothing is guessed or added in an answer", nil, func(t *testing.T, p *pair) {
		q, v := p.occupy()
		want := http.Header{"Set-Cookie": {"a=1", "b=2"}, "Content-Length": {"6"}}
		maps.Copy(v.Header(), want)
		maps.Copy(v.Header(), http.Header{"Content-Type": nil, "Date": nil, "Proxy-Authenticate": {"x"}})
		v.WriteHeader(299)
		v.reply("<html>")
		assert.Equal(t, want, q.gets(299, "<html>").Header)
	}},
	{"answers with no body", nil, func(t *testing.T, p *pair) {
		for _, c := range []struct {
			line   string
			status int
			length []string
		}{{"HEAD /", 200, []string{"9"}}, {"HEAD /", 200, nil}, {"GET /", 204, nil}, {"GET /", 304, nil}, {"GET /", 200, []string{"0"}}} {
			q, v := p.ask(c.line), p.next()
			v.Header()["Content-Length"] = c.length
			v.WriteHeader(c.status)
			v.reply("")
			assert.Equal(t, c.length, q.gets(c.status, "").Header["Content-Length"], c)
		}
	}},
	{"early hints come early", nil, func(t *testing.T, p *pair) {
		q := p.prepare("GET /", nil)
		interim := q.interim()
		q.send()
		v := p.next()
		v.Header().Set("Link", "</a>")
		v.WriteHeader(103)
		assert.Equal(t, "103 </a>", receive(t, interim))
		v.Header().Del("Link")
		v.reply("ok")
		assert.Empty(t, q.gets(200, "ok").Header.Get("Link"))
	}},
	{"Expect gets at most one 100", func(s *settings) { s.Buffer = 1 }, func(t *testing.T, p *pair) {
		for _, body := range []string{"a", "too long to read ahead"} {
			for _, status := range []int{200, 401} {
				q := p.prepare("POST /", strings.NewReader(body), "Expect: 100-continue")
				interim := q.interim()
				q.send()
				v := p.next()
				// In full duplex, net/http drops a kept connection on which a whole body lies unread.
				if status == 200 || len(body) == 1 {
					p.readsAll(v.r.Body, body)
				}
				v.WriteHeader(status)
				v.reply("")
				q.gets(status, "")
				assert.LessOrEqual(t, len(interim), 1)
				assert.Equal(t, status, p.record().Status)
			}
		}
	}},
}

// interim returns the status and Link of each interim answer that q gets.
func (q *query) interim() chan string {
	got := make(chan string, 10)
	q.Request = q.WithContext(httptrace.WithClientTrace(q.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
			got <- fmt.Sprint(status, " ", header.Get("Link"))
			return nil
		},
	}))
	return got
}
