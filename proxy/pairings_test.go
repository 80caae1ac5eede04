package proxy

import (
	"context"
	"slices"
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
