package proxy

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

func TestMalformedRequestIsRefusedAndReachesNoWorker(t *testing.T) {
	t.Parallel()
	r := start(t)
	for _, c := range []struct {
		text   string
		status int
		code   Refusal
		detail string
	}{
		{post(1, "Transfer-Encoding: chunked") + "0\r\n\r\n" + get, 400, BadRequest, "both present"},
		{post(1, "Content-Length: 2") + "ab", 400, BadRequest, "Content-Length"},
		{request("GET /", "A: b\nC: d"), 400, BadRequest, "CR LF"},
		{request("GET /", "A: b", " c"), 400, BadRequest, "begins with a space"},
		{request("GET /", "Host: b"), 400, BadRequest, "Host"},
		{"GET / HTTP/1.1\r\n\r\n", 400, BadRequest, "Host"},
		{request("POST /", "Transfer-Encoding: chunked") + "1\r\nab\r\n" + get, 400, BadRequest, "chunk"},
		{"\x16\x03\x01\x02", 400, BadRequest, "request line"},
		{request("GET /", "A: "+strings.Repeat("a", 64<<10)), 431, HeadTooLarge, "64 KiB"},
		{request("POST /", "Transfer-Encoding: gzip, chunked"), 501, NotSupported, "chunked"},
		{request("CONNECT a:443", "Connection: close"), 501, NotSupported, "CONNECT"},
		{request("GET /", "Weir-Deadline: 2", "Connection: close"), 400, BadRequest, "such as 2s"},
	} {
		client := r.send(c.text)
		assert.Contains(t, client.refused(c.status, c.code).Detail, c.detail)
		client.expectEnd("")
		assert.Equal(t, Record{Status: c.status, Refusal: c.code}, r.record())
	}
}

func TestBadChunkInAStreamNeverLooksWholeToTheWorker(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.send(request("POST /", "Transfer-Encoding: chunked")+"1\r\na\r\n"), r.next()
	client.write("z\r\n")
	client.refused(400, BadRequest)
	call.expectEnd("1\r\na\r\n")
}

func TestOverloadRefusalNamesItsCauseAndKeepsTheConnection(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.pool.Limiter.MaxQueue, s.RejectStatus = limiter.NoQueue, 429 })
	_, busy := r.occupy()
	client := r.send(post(1, `X-Request-Id: "<b>\é`) + "a" + request("HEAD /"))
	got := client.refused(429, QueueFull)
	assert.Equal(t, `"<b>\é`, got.RequestID)
	assert.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
	assert.Equal(t, `weir; error=connection_limit_reached; details="QUEUE_FULL"`, got.header.Get("Proxy-Status"))
	assert.Regexp(t, "^[1-3]$", got.header.Get("Retry-After"))
	head, _ := client.tryHead()
	assert.Contains(t, head, "429 Too Many Requests")

	busy.reply(okay)
	r.untilFree()
	client.write(get)
	r.next().reply(okay)
	client.expect(okay)
}

func TestWaitThatRunsOutSaysWhetherThereWasAWorker(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.pool.Limiter.QueueTimeout = 200 * time.Millisecond })
	_, busy := r.occupy()
	assert.Len(t, r.send(get).refused(503, QueueTimeout).RequestID, 32)
	assert.GreaterOrEqual(t, r.record().Waited, 200*time.Millisecond)

	r.app.Close()
	busy.Close()
	r.untilFree()
	client := r.send(get)
	r.until(func(s limiter.Stats) bool { return s.Resources == 0 })
	client.refused(503, NoWorker)
}

func TestWorkerThatBreaksTheProtocolGives502AndShowsNoAddress(t *testing.T) {
	t.Parallel()
	r := start(t)
	client := r.send(get)
	r.next().write("SSH-2.0\r\n")
	assert.NotContains(t, client.refused(502, WorkerFailed).Detail, "127.0.0.1")
	assert.Equal(t, 1, r.log.count("status line"))
}

func TestSilentWorkerGives504AndIsNotAskedAgain(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.Timeout, s.Retries = 50*time.Millisecond, 1 })
	for _, text := range []string{get, post(32<<20) + strings.Repeat("a", 32<<20)} {
		client := r.send("")
		go io.WriteString(client, text) //nolint:errcheck // it is refused half way
		r.next()
		client.refused(504, WorkerTimeout)
	}
}

func TestAbortAnswersWaitersAndRunningRequests(t *testing.T) {
	t.Parallel()
	r := start(t)
	running, call := r.occupy()
	waiter := r.send(get)
	r.untilQueued(1)
	r.slots.Abort(nil)
	waiter.refused(503, Aborted)
	running.refused(503, Aborted)
	assert.Equal(t, 1, r.slots.Stats().Leases, "the worker is still at it")
	call.write(okay)
	r.serves()
}

func TestManualListsEveryRefusalWithItsStatuses(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/requests.md")
	require.NoError(t, err)
	for _, p := range problems {
		assert.Regexp(t, fmt.Sprintf("\\| `%s` \\| %d[^|]* \\| %d \\|", p.code, cmp.Or(p.status, 503), p.grpc), string(page))
	}
}
