package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// pattern returns n bytes in which a piece out of place would show.
func pattern(n int) string {
	var b strings.Builder
	for i := 0; b.Len() < n; i++ {
		fmt.Fprintf(&b, "%x,%s", i, "the quick brown fox jumps over the lazy dog;"[i%32:])
	}
	return b.String()[:n]
}

func post(length int, fields ...string) string {
	return request("POST /", append(fields, fmt.Sprint("Content-Length: ", length))...)
}

func answerOf(length int) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", length)
}

func TestAnswersAreFramedForTheirClient(t *testing.T) {
	t.Parallel()
	const get10 = "GET / HTTP/1.0\r\n\r\n"
	for name, c := range map[string]struct{ request, answer, want string }{
		"nothing added": {get, "HTTP/1.1 299 \r\nx-B: 1\r\ncontent-length: 1\r\nX-a: 2\r\n\r\na", ""},
		"trailers":      {get, streaming + "1\r\na\r\n0\r\nSum: 1\r\n\r\n", ""},
		"early hints":   {get, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + okay, ""},
		"no content":    {get, "HTTP/1.1 204 No Content\r\n\r\n", ""},
		"not modified":  {get, "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", ""},
		"hop by hop": {get, "HTTP/1.1 200 OK\r\nConnection: close, X-A\r\nKeep-Alive: timeout=1\r\nX-A: 1\r\nContent-Length: 2\r\n\r\nok",
			okay},
		"upgrade required":  {get, "HTTP/1.1 426 Upgrade Required\r\nUpgrade: websocket\r\nContent-Length: 0\r\nConnection: Upgrade\r\n\r\n", ""},
		"until close":       {get, "HTTP/1.0 200 OK\n\nabc", streaming + "3\r\nabc\r\n0\r\n\r\n"},
		"body after a HEAD": {request("HEAD /"), okay, answerOf(2)},
		"chunks for 1.0": {get10, "HTTP/1.1 103 Early Hints\r\n\r\n" + streaming + "1\r\na\r\n0\r\n\r\n",
			"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\na"},
		"keep-alive for 1.0": {"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", okay,
			"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: keep-alive\r\n\r\nok"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			client, call := r.send(c.request), r.next()
			call.write(c.answer)
			call.Close()
			if c.want == "" {
				c.want = c.answer
			}
			client.expect(c.want)
			require.NoError(t, client.CloseWrite())
			client.expectEnd("")
		})
	}
}

func TestBothSidesKeepAliveAndPipelinedRequestsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	r := start(t)
	client := r.send(request("GET /1") + request("PUT /2", "Content-Length: 1") + "b\r\n" + request("GET /3"))
	first := r.next()
	client.write(request("GET /4")) // arrives while nothing is reading
	first.reply(answerOf(1) + "1")
	for _, n := range []string{"2", "3", "4"} {
		call := r.next()
		assert.Contains(t, call.head, " /"+n+" ")
		if n == "2" { // a request with a body takes a new connection unless the last was used just now
			call.expect("b")
			first = call
		}
		assert.Same(t, first.wire, call.wire)
		call.reply(answerOf(1) + n)
	}
	client.expect(answerOf(1) + "1" + answerOf(1) + "2" + answerOf(1) + "3" + answerOf(1) + "4")
}

func TestWorkerConnectionInDoubtIsNotReused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ request, answer string }{
		"bytes left over":        {get, okay + "HTTP/1.1 200"},
		"a body may follow HEAD": {request("HEAD /"), answerOf(2)},
		"two lengths":            {get, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			r.send(c.request)
			doubtful := r.next()
			doubtful.write(c.answer)
			r.serves()
			doubtful.expectEnd("")
		})
	}
}

func TestBodiesOfEverySizePassWhole(t *testing.T) {
	t.Parallel()
	r := start(t)
	client := r.send("")
	for _, size := range []int{0, 1, blockSize, batchSize, batchSize + 1, 1 << 20, 1<<20 + 1, 9 << 20} {
		body := pattern(size)
		go client.write(post(size) + body)
		call := r.next()
		assert.Contains(t, call.head, fmt.Sprintf("Content-Length: %d\r\n", size))
		call.expect(body)
		go call.reply(answerOf(size) + body)
		client.expect(answerOf(size) + body)
	}
}

func TestChunkedRequestKeepsItsTrailers(t *testing.T) {
	t.Parallel()
	r := start(t)
	client := r.send(request("POST /", "Transfer-Encoding: chunked") + "1;x\r\na\r\n2\r\nbc\r\n0\r\nSum: 1\r\nX-Real-IP: 1.2.3.4\r\n\r\n")
	call := r.next()
	call.expect("3\r\nabc\r\n0\r\nSum: 1\r\n\r\n")
	call.reply(okay)
	client.expect(okay)
}

func TestStreamsPassEachPieceAtOnceBothWays(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.send(request("POST /", "Transfer-Encoding: chunked")), r.next()
	call.write(streaming)
	client.expect(strings.Replace(streaming, "\r\n\r\n", "\r\nConnection: close\r\n\r\n", 1))
	for _, piece := range []string{"1\r\na\r\n", "2\r\nbc\r\n", "0\r\n\r\n"} {
		client.write(piece)
		call.expect(piece)
		call.write(piece)
		client.expect(piece)
	}
}

func TestLargeUploadIsEchoedWhole(t *testing.T) {
	t.Parallel()
	r := start(t)
	body := pattern(24 << 20)
	client := r.send(post(len(body)))
	go client.write(body)
	call := r.next()
	go func() {
		call.write(streaming)
		chunks := httputil.NewChunkedWriter(call)
		_, err := io.CopyN(chunks, call.in, int64(len(body)))
		assert.NoError(t, err)
		call.write("0\r\n\r\n")
	}()
	answer, err := http.ReadResponse(client.in, nil)
	require.NoError(t, err)
	defer answer.Body.Close()
	echo, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	assert.True(t, body == string(echo)) //nolint:testifylint // Equal would print megabytes
}

func TestClientThatWritesAllBeforeReadingGetsTheWorkersRefusal(t *testing.T) {
	t.Parallel()
	r := start(t)
	body := strings.Repeat("a", 32<<20)
	client, call := r.send(post(len(body))), r.next()
	call.write("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
	call.Close()
	client.write(body)
	client.expectEnd("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
}

func TestWorkerThatAcceptsEarlyStillGetsTheWholeBody(t *testing.T) {
	t.Parallel()
	r := start(t)
	body := pattern(2 << 20)
	client, call := r.send(post(len(body))), r.next()
	call.write("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")
	client.expect("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
	go client.write(body)
	call.expect(body)
}

func TestExpectGetsAtMostOneContinue(t *testing.T) {
	t.Parallel()
	const proceed = "HTTP/1.1 100 Continue\r\n\r\n"
	const denied = "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n"
	t.Run("weir invites a small body", func(t *testing.T) {
		r := start(t)
		client := r.send(post(1, "Expect: 100-continue"))
		client.expect(proceed)
		client.write("a")
		call := r.next()
		call.expect("a")
		call.reply(proceed + denied + "\r\n")
		client.expect(denied + "\r\n")
		assert.Equal(t, 401, r.record().Status)
	})
	t.Run("the worker may decline a large one", func(t *testing.T) {
		r := start(t)
		client := r.send(post(2<<20, "Expect: 100-continue"))
		r.next().write(denied + "\r\n")
		client.expectEnd(denied + "Connection: close\r\n\r\n")
	})
	for name, c := range map[string]struct{ said, heard string }{
		"or invite it": {proceed + proceed, proceed},
		"or just wait": {},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, func(s *settings) { s.Buffer = 0 })
			client, call := r.send(post(1, "Expect: 100-continue")), r.next()
			call.write(c.said)
			client.expect(c.heard)
			client.write("a")
			call.expect("a")
			call.reply(okay)
			client.expect(okay)
		})
	}
}

func TestCutAnswerNeverLooksWhole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		request, part string
		want          error
	}{
		"declared":       {get, answerOf(9) + "a", io.ErrUnexpectedEOF},
		"chunked":        {get, streaming + "1\r\na\r\n", io.ErrUnexpectedEOF},
		"until close":    {get, "HTTP/1.0 200 OK\r\n\r\na", io.ErrUnexpectedEOF},
		"for a 1.0 user": {"GET / HTTP/1.0\r\n\r\n", streaming + "1\r\na\r\n", syscall.ECONNRESET},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			client, call := r.send(c.request), r.next()
			call.write(c.part)
			answer, err := http.ReadResponse(client.in, nil)
			require.NoError(t, err)
			defer answer.Body.Close()
			require.NoError(t, call.SetLinger(0))
			call.Close()
			_, err = io.ReadAll(answer.Body)
			assert.ErrorIs(t, err, c.want)
		})
	}
}

func TestAStreamThatHasBegunCountsAsFlowing(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.occupy()
	call.write(streaming)
	r.until(func(s limiter.Stats) bool { return s.Flowing == 1 })
	call.write("0\r\n\r\n")
	client.expect(streaming + "0\r\n\r\n")
	r.until(func(s limiter.Stats) bool { return s.Flowing == 0 })
}
