package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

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
