package proxy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/limiter"
)

func matches(t *testing.T, texts ...string) (all []Match) {
	for _, text := range texts {
		m, err := ParseMatch(text)
		require.NoError(t, err)
		all = append(all, m)
	}
	return all
}

func TestNoSpellingEvadesAMatch(t *testing.T) {
	t.Parallel()
	for pattern, requests := range map[string]struct{ taken, passed []string }{
		"/a/b": {
			taken: []string{
				"GET /a/b", "PUT /a/b?c/../d", "GET /a/b/", "GET //a///b", "GET /a/./b", "GET /x/../a/b", "GET /../a/b", "GET /%61/%62",
				"GET /a%2Fb", "GET /x/%2e%2E/a/b", "GET /%zz/../a/%62", "GET /a;v=1/b;w", "GET /x/..;/a/b", `GET /a\b`, "GET /a/b#c",
				"GET http://elsewhere/a/b", "GET http://user@elsewhere:80//a/b?c",
			},
			passed: []string{"GET /a", "GET /a/bc", "GET /a/b/c", "GET /A/B", "GET /%2561/b", "GET /?/a/b", "OPTIONS *"},
		},
		"/a/":    {taken: []string{"GET /a", "GET /a/", "GET /a/b/c"}, passed: []string{"GET /ab", "GET /a/../b", "GET /"}},
		"/":      {taken: []string{"GET /", "GET /a", "OPTIONS *", "GET http://b"}},
		"get /a": {taken: []string{"GET /a", "HEAD /a", "get /a"}, passed: []string{"POST /a"}},
		"B.test/": {
			taken:  []string{"GET / b.test", "GET /x B.TEST.:8080", "GET http://b.test/x other", "GET http://other/ b.test"},
			passed: []string{"GET / a.b.test", "GET http://other/ another"},
		},
		"[::1]/": {taken: []string{"GET / [::1]", "GET / [::1]:80"}},
	} {
		m := matches(t, pattern)[0]
		assert.Equal(t, m, matches(t, m.String())[0])
		takes := func(text string) bool {
			words := append(strings.Fields(text), "host")
			var head http1.Head
			_, _, err := head.Feed([]byte(words[0] + " " + words[1] + " HTTP/1.1\r\nHost: " + words[2] + "\r\n\r\n"))
			require.NoError(t, err)
			index := newMatchIndex([][]Match{{m}})
			return index.first(&head) == 0
		}
		for _, text := range requests.taken {
			assert.True(t, takes(text), "%s should take %s", pattern, text)
		}
		for _, text := range requests.passed {
			assert.False(t, takes(text), "%s should pass %s", pattern, text)
		}
	}
}

func TestFirstListedMatchWinsWhateverItsLength(t *testing.T) {
	t.Parallel()
	index := newMatchIndex([][]Match{matches(t, "POST /a/b"), matches(t, "/x", "/a/"), matches(t, "/a/b", "a/"), nil, matches(t, "/c")})
	for text, want := range map[string]int{request("POST /a/b"): 0, request("GET /a/b"): 1, request("GET /c"): 2, "GET /c HTTP/1.0\r\n\r\n": 3} {
		var head http1.Head
		_, _, err := head.Feed([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, index.first(&head), text)
	}
}

func TestABadMatchIsExplained(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":           "[METHOD ][HOST]/PATH",
		"export":     "[METHOD ][HOST]/PATH",
		"/a /b":      "[METHOD ][HOST]/PATH",
		"GET|PUT /a": "one method",
		"/a/*":       "wildcard",
		"/a/{id}":    "wildcard",
		"/a?b=c":     "query",
		"http://a/b": "scheme or a port",
		"a:80/b":     "scheme or a port",
	} {
		_, err := ParseMatch(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestRouteAtItsCapBlocksNoOtherAndTargetsStayRaw(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) {
		s.pool.Concurrency = 2
		s.before = []Route{{Match: matches(t, "/export/"), Gate: limiter.GateOptions{Limit: 1}}}
	})
	r.send(request("GET /export/1"))
	first := r.next()
	r.send(request("GET //%65xport/2"))
	r.untilQueued(1)
	r.serves()
	first.reply(okay)
	assert.Contains(t, r.next().head, "GET //%65xport/2 ")
}

// order queues requests with those fields behind a running one, and returns the
// positions of the requests in the order that they reach the worker.
func (r *rig) order(fields ...string) (served string) {
	_, call := r.occupy()
	for i, field := range fields {
		r.send(request("GET /"+string(rune('0'+i)), field))
		r.untilQueued(i + 1)
	}
	for range fields {
		call.reply(okay)
		call = r.next()
		served += call.head[len("GET /"):][:1]
	}
	return served
}

func TestUrgentRequestsGoFirst(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.Priority, s.PriorityHeader = DefaultPriority, "Priority" })
	assert.Equal(t, "431250", r.order("Priority: 7", "Other: 0", "priority: u=9", "Priority: i, u=1;a", "Priority: 0", "Priority: u=4"))
}

func TestTenantsTakeTurns(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.TenantHeader = "X-Tenant" })
	assert.Equal(t, "03412", r.order("X-Tenant: a", "X-Tenant: a", "X-Tenant: a", "x-tenant: b", "Other: a"))
}

func TestTenantAtItsCapIsToldSo(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) {
		s.TenantHeader, s.pool.Concurrency = "X-Tenant", 2
		s.pool.Limiter = limiter.Options{TenantLimit: 1, MaxQueue: limiter.NoQueue}
	})
	greedy := request("GET /", "X-Tenant: a")
	r.send(greedy)
	r.next()
	assert.NotEmpty(t, r.send(greedy).refused(429, TenantLimit).header.Get("Retry-After"))
	r.serves()
}
