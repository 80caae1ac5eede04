package proxy

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// A rule is a behaviour that holds whatever client and worker speak.
type rule struct {
	name string
	with func(*settings)
	run  func(*testing.T, *pair)
}

func TestEveryRuleHoldsForEveryPairingOfProtocols(t *testing.T) {
	t.Parallel()
	for _, r := range slices.Concat(slotRules, failureRules, headRules, bodyRules, departureRules) {
		for _, from := range []protocol{plainOne, secureOne, plainTwo, secureTwo} {
			t.Run(r.name+"/"+from.name, func(t *testing.T) {
				t.Parallel()
				r.check(t, from)
			})
		}
	}
}

// check runs r to every kind of worker at once: most rules wait more than they
// work, and t.Parallel would run only as many as there are cores.
func (r rule) check(t *testing.T, from protocol) {
	if r.with == nil {
		r.with = func(*settings) {}
	}
	var runs sync.WaitGroup
	for _, to := range []protocol{plainOne, secureOne, plainTwo} {
		runs.Go(func() { t.Run(to.name, func(t *testing.T) { r.run(t, startPair(t, from, to, r.with)) }) })
	}
	runs.Wait()
}

var slotRules = []rule{
	{"each request takes a slot", nil, func(t *testing.T, p *pair) {
		first, v := p.occupy()
		assert.Equal(t, p.to.two, v.r.ProtoMajor == 2)
		p.holds(func() { v.reply("first") })
		first.gets(200, "first")
		one, other := p.record().Waited, p.record().Waited // in either order, as the slot is freed first
		assert.Zero(t, min(one, other))
		assert.Positive(t, max(one, other))
	}},
	{"a full queue refuses", func(s *settings) { s.pool.Limiter.MaxQueue, s.RejectStatus, s.Buffer = limiter.NoQueue, 429, 0 }, func(t *testing.T, p *pair) {
		p.occupy()
		got := p.ask("GET /", "X-Request-Id: mine").refused(429, QueueFull)
		assert.Equal(t, "mine", got.RequestID)
		assert.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
		assert.Contains(t, got.header.Get("Proxy-Status"), "QUEUE_FULL")
		assert.Contains(t, []string{"1", "2", "3"}, got.header.Get("Retry-After"))
		assert.Equal(t, Record{Status: 429, Refusal: QueueFull}, timeless(p.record()))
		p.ask("HEAD /").gets(429, "")
		p.upload("POST", pattern(100<<10)).refused(429, QueueFull)
	}},
	{"a wait runs out", func(s *settings) { s.pool.Limiter.QueueTimeout = 20 * time.Millisecond }, func(_ *testing.T, p *pair) {
		p.occupy()
		p.upload("POST", "a").refused(503, QueueTimeout)
	}},
	{"the slot is freed at the head if that is asked", func(s *settings) { s.Release = ReleaseHeaders }, func(_ *testing.T, p *pair) {
		q, v := p.occupy()
		p.holds(func() { v.say("a") })
		v.reply("b")
		q.gets(200, "ab")
	}},
	{"a deadline covers the queue", nil, func(_ *testing.T, p *pair) {
		p.occupy()
		p.ask("GET /", "Weir-Deadline: 20ms").refused(504, DeadlineExceeded)
		p.ask("GET /", "Weir-Deadline: soon").refused(400, BadRequest)
	}},
	{"a deadline answers at once and keeps the slot", func(s *settings) { s.Deadline = time.Hour }, func(t *testing.T, p *pair) {
		q, v := p.ask("GET /", "Weir-Deadline: 1s"), p.next()
		assert.Regexp(t, `^\d{1,3}ms$|^1000ms$`, v.r.Header.Get("Weir-Deadline"))
		q.refused(504, DeadlineExceeded)
		p.holds(func() { v.reply("late") })
	}},
	{"a deadline cuts a stream", nil, func(_ *testing.T, p *pair) {
		q, v := p.ask("GET /", "Weir-Deadline: 1s"), p.next()
		v.say("a")
		p.breaks(q.head(200).Body)
		v.hungUp()
	}},
	{"an abort answers waiters and running requests", nil, func(_ *testing.T, p *pair) {
		running, v := p.occupy()
		waiter := p.ask("GET /")
		p.untilQueued(1)
		p.slots.Abort(nil)
		waiter.refused(503, Aborted)
		running.refused(503, Aborted)
		p.holds(func() { v.reply("late") })
	}},
	{"a shutdown finishes what has come", nil, func(t *testing.T, p *pair) {
		running, v := p.occupy()
		waiter := p.upload("POST", "a")
		p.untilQueued(1)
		done := p.shutdown(t.Context())
		v.reply("1")
		p.next().reply("2")
		running.gets(200, "1")
		waiter.gets(200, "2")
		assert.NoError(t, receive(t, done))
	}},
	{"a shutdown that runs out aborts", func(s *settings) { s.pool.Concurrency = 2 }, func(t *testing.T, p *pair) {
		running, _ := p.occupy()
		stream, v := p.occupy()
		v.say("a")
		answer := stream.head(200)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		done := p.shutdown(ctx)
		running.refused(503, Aborted)
		p.breaks(answer.Body)
		assert.ErrorIs(t, receive(t, done), context.Canceled)
	}},
	{"a drain sends the client to another connection", nil, func(t *testing.T, p *pair) {
		p.server.Drain()
		p.serves()
		require.Eventually(t, p.server.crowd.empty, patience, time.Millisecond)
		p.serves()
	}},
}

func timeless(r Record) Record {
	r.Waited, r.Service = 0, 0
	return r
}

var failureRules = []rule{
	{"a dropped PUT is sent once more", retryOnce, func(_ *testing.T, p *pair) {
		q := p.upload("PUT", "abc")
		p.next().drop()
		v := p.next()
		p.readsAll(v.r.Body, "abc")
		v.reply("ok")
		q.gets(200, "ok")

		q = p.ask("GET /")
		p.next().drop()
		p.next().drop()
		q.refused(502, WorkerFailed)
	}},
	{"a dropped POST is not", retryOnce, func(_ *testing.T, p *pair) {
		q := p.upload("POST", "abc")
		p.next().drop()
		q.refused(502, WorkerFailed)
		p.serves()
	}},
	{"a POST after the worker closed its connections is served", nil, func(_ *testing.T, p *pair) {
		for range 3 {
			q, v := p.upload("POST", "a"), p.next()
			p.readsAll(v.r.Body, "a")
			v.reply("ok")
			q.gets(200, "ok")
			p.app.CloseClientConnections()
		}
	}},
	{"a silent worker is given up", func(s *settings) { s.Timeout, s.Retries = 500*time.Millisecond, 1 }, func(_ *testing.T, p *pair) {
		q, v := p.occupy()
		q.refused(504, WorkerTimeout)
		v.hungUp()
	}},
	{"a failure is seen while the client is silent", nil, func(_ *testing.T, p *pair) {
		q, _ := p.trickle(2 << 20)
		p.next()
		p.app.CloseClientConnections()
		q.refused(502, WorkerFailed)

		q, _ = p.trickle(2 << 20)
		p.next().say("a")
		answer := q.head(200)
		p.app.CloseClientConnections()
		p.breaks(answer.Body)
	}},
	{"a cut answer never looks whole", nil, func(_ *testing.T, p *pair) {
		for _, length := range [][]string{nil, {"9"}} {
			q, v := p.occupy()
			v.Header()["Content-Length"] = length
			v.say("a")
			answer := q.head(200)
			p.reads(answer.Body, "a")
			v.drop()
			p.breaks(answer.Body)
		}
	}},
}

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
				if status == 200 {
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

var bodyRules = []rule{
	{"bodies of every size keep their length", func(s *settings) { s.Buffer = 100 << 10 }, func(t *testing.T, p *pair) {
		for _, size := range []int{0, 1, blockSize, batchSize + 1, 100 << 10, 100<<10 + 1} {
			body, length := pattern(size), []string{fmt.Sprint(size)}
			q, v := p.upload("POST", body), p.next()
			assert.Equal(t, length, v.r.Header["Content-Length"])
			p.readsAll(v.r.Body, body)
			v.Header()["Content-Length"] = length
			p.answering.Go(func() { v.reply(body) })
			assert.Equal(t, length, q.gets(200, body).Header["Content-Length"])
		}
	}},
	{"each piece passes at once both ways", nil, func(_ *testing.T, p *pair) {
		q, feed := p.trickle(-1)
		go io.WriteString(feed, "hello") //nolint:errcheck // the read below fails if this does
		v := p.next()
		p.reads(v.r.Body, "hello")
		v.say("")
		answer := q.head(200)
		for _, piece := range []string{"a", "bc", pattern(5000)} {
			v.say(piece)
			p.reads(answer.Body, piece)
			go io.WriteString(feed, piece) //nolint:errcheck // likewise
			p.reads(v.r.Body, piece)
		}
		feed.Close()
		p.readsAll(v.r.Body, "")
		v.reply("")
		p.readsAll(answer.Body, "")
	}},
	{"a large upload is echoed whole", func(s *settings) { s.Buffer = 64 << 10 }, func(t *testing.T, p *pair) {
		body := pattern(1 << 20)
		q, v := p.upload("POST", body), p.next()
		p.answering.Go(func() {
			_, err := io.Copy(struct{ io.Writer }{v}, v.r.Body)
			assert.NoError(t, err)
			v.reply("")
		})
		q.gets(200, body)
	}},
	{"a large upload is refused unread", nil, func(_ *testing.T, p *pair) {
		q, _ := p.trickle(1 << 30)
		v := p.next()
		v.Header().Set("Content-Length", "2")
		v.WriteHeader(413)
		v.say("no")
		v.reply("")
		q.gets(413, "no")
		p.serves()
	}},
	{"trailers pass both ways", nil, func(t *testing.T, p *pair) {
		q := p.prepare("POST /", io.MultiReader(strings.NewReader("a")))
		q.Trailer = http.Header{"Sum": {"1", "2"}}
		q.send()
		v := p.next()
		p.readsAll(v.r.Body, "a")
		assert.Equal(t, q.Trailer, v.r.Trailer)
		v.Header().Set("Trailer", "Announced")
		v.say("b")
		v.Header().Set("Announced", "3")
		v.Header().Set(http.TrailerPrefix+"Unannounced", "4")
		v.reply("")
		assert.Equal(t, http.Header{"Announced": {"3"}, "Unannounced": {"4"}}, q.gets(200, "b").Trailer)
	}},
	{"gRPC's trailers pass after no body", nil, func(t *testing.T, p *pair) {
		q, v := p.occupy()
		v.Header().Set("Content-Type", "application/grpc")
		v.Header().Set(http.TrailerPrefix+"Sum", "1")
		v.reply("")
		assert.Equal(t, http.Header{"Sum": {"1"}}, q.gets(200, "").Trailer)
	}},
	{"a slow upload waits without a slot and is refused", impatient, func(_ *testing.T, p *pair) {
		slow, _ := p.trickle(100)
		p.serves()
		slow.refused(408, ClientTimeout)

		large, _ := p.trickle(2 << 20)
		v := p.next()
		large.refused(408, ClientTimeout)
		p.breaks(v.r.Body)
	}},
	{"a slow reader of a buffered answer holds no slot", nil, func(_ *testing.T, p *pair) {
		body := pattern(1 << 20)
		slow, v := p.occupy()
		v.reply(body)
		p.serves()
		slow.gets(200, body)
	}},
	{"a client that never reads is cut", impatient, func(_ *testing.T, p *pair) {
		deaf, v := p.occupy()
		for piece, err := make([]byte, 64<<10), error(nil); err == nil; {
			_, err = v.Write(piece)
		}
		p.serves()
		p.breaks(deaf.head(200).Body)
	}},
}

func impatient(s *settings) { s.ClientTimeout, s.Buffer = 300*time.Millisecond, 64<<10 }

var departureRules = []rule{
	{"a waiter that leaves reaches no worker", nil, func(t *testing.T, p *pair) {
		first, v := p.occupy()
		for _, ask := range []func() *query{
			func() *query { return p.ask("GET /") },
			func() *query { return p.upload("POST", "a") },
			func() *query { q, _ := p.trickle(2 << 20); return q },
		} {
			q := ask()
			p.untilQueued(1)
			q.leave()
			assert.Equal(t, StatusClientLeft, p.record().Status)
		}
		v.reply("")
		first.gets(200, "")
		p.serves()
	}},
	{"a running request keeps its slot", nil, func(t *testing.T, p *pair) {
		q, v := p.occupy()
		q.leave()
		p.holds(func() {
			assert.NoError(t, v.r.Context().Err(), "the worker is not told")
			v.reply("late")
		})
	}},
	{"unless it is to be cancelled", func(s *settings) { s.OnAbort = Cancel }, func(t *testing.T, p *pair) {
		q, v := p.occupy()
		q.leave()
		v.hungUp()
		assert.Equal(t, StatusClientLeft, p.record().Status)
		p.serves()
	}},
	{"leaving a stream ends it", nil, func(_ *testing.T, p *pair) {
		q, v := p.occupy()
		v.say("a")
		p.reads(q.head(200).Body, "a")
		q.leave()
		v.hungUp()
		p.serves()
	}},
	{"a cut upload never looks whole", nil, func(t *testing.T, p *pair) {
		for _, length := range []int64{-1, 2 << 20} {
			q, feed := p.trickle(length)
			go io.WriteString(feed, pattern(8<<10)) //nolint:errcheck // the read below fails if this does
			v := p.next()
			p.reads(v.r.Body, pattern(1<<10))
			q.leave()
			p.breaks(v.r.Body)
			v.drop()
			p.serves()
		}
		assert.Zero(t, p.log.count("failed"))
	}},
}
