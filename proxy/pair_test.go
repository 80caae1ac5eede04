package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/worker"
)

// A protocol is what one hop speaks.
type protocol struct {
	name        string
	secure, two bool
	streams     int // that a worker allows on a connection, if not its default
}

var (
	plainOne  = protocol{name: "http1"}
	secureOne = protocol{name: "https", secure: true}
	plainTwo  = protocol{name: "h2c", two: true}
	secureTwo = protocol{name: "h2", secure: true, two: true}
)

func (p protocol) scheme() string {
	if p.secure {
		return "https"
	}
	return "http"
}

func (p protocol) only() *http.Protocols {
	set := new(http.Protocols)
	set.SetHTTP1(!p.two)
	set.SetHTTP2(p.two && p.secure)
	set.SetUnencryptedHTTP2(p.two && !p.secure)
	return set
}

// certificate returns httptest's, which is good for loopback, and roots that trust it.
var certificate = sync.OnceValues(func() (*tls.Config, *x509.CertPool) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return &tls.Config{Certificates: server.TLS.Certificates}, roots
})

// A pair is a rig whose client and worker are net/http's, each in a protocol of its own.
type pair struct {
	answering sync.WaitGroup // goroutines that write to a visit
	*rig
	from, to  protocol
	app       *httptest.Server
	transport *http.Transport
	visits    chan *visit
}

func startPair(t *testing.T, from, to protocol, changes ...func(*settings)) *pair {
	p := &pair{from: from, to: to, visits: make(chan *visit, 2*maxStreams)}
	config, roots := certificate()
	p.app = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.host(t.Context(), w, r) }))
	p.app.Config.Protocols, p.app.Config.DisableGeneralOptionsHandler = to.only(), true
	p.app.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: to.streams}
	p.app.Config.ErrorLog = log.New(io.Discard, "", 0)
	if to.secure {
		p.app.StartTLS()
	} else {
		p.app.Start()
	}
	t.Cleanup(p.app.Close)
	upstream, err := worker.ParseUpstream(p.app.URL)
	require.NoError(t, err)
	upstream.H2C = to.two

	p.rig = start(t, append(changes, func(s *settings) {
		s.pool.Upstreams, s.pool.Roots = []worker.Upstream{upstream}, roots
		if from.secure {
			s.TLS = config
		}
	})...)
	p.transport = &http.Transport{
		Protocols: from.only(), TLSClientConfig: &tls.Config{RootCAs: roots},
		DisableCompression: true, ExpectContinueTimeout: patience,
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
	}
	t.Cleanup(func() {
		assert.Empty(t, p.visits, "requests that the worker should not have had")
		p.transport.CloseIdleConnections()
	})
	return p
}

// A visit is a request at the worker, which the test answers in the handler's stead.
type visit struct {
	http.ResponseWriter
	*http.ResponseController
	r     *http.Request
	t     testing.TB
	whole chan bool
}

func (p *pair) host(test context.Context, w http.ResponseWriter, r *http.Request) {
	v := &visit{w, http.NewResponseController(w), r, p.t, make(chan bool, 1)}
	_ = v.EnableFullDuplex() // both protocols have it
	p.visits <- v
	select {
	case whole := <-v.whole:
		if whole {
			return
		}
	case <-test.Done():
		p.answering.Wait() // a client can have the whole answer before its Write returns
	}
	panic(http.ErrAbortHandler)
}

func (p *pair) next() *visit {
	p.t.Helper()
	return receive(p.t, p.visits)
}

// say sends a piece of the answer at once.
func (v *visit) say(text string) {
	_, err := io.WriteString(v, text)
	assert.NoError(v.t, err)
	assert.NoError(v.t, v.Flush())
}

// reply sends the rest of the answer.
func (v *visit) reply(text string) {
	if text != "" {
		_, err := io.WriteString(v, text)
		assert.NoError(v.t, err)
	}
	v.whole <- true
}

// drop closes the connection, or resets the stream.
func (v *visit) drop() { v.whole <- false }

// hungUp waits until weir has given the request up.
func (v *visit) hungUp() {
	v.t.Helper()
	require.Eventually(v.t, func() bool { return v.r.Context().Err() != nil }, patience, time.Millisecond)
}

// A query is a request under way.
type query struct {
	*http.Request
	p      *pair
	leave  context.CancelFunc
	result chan result
}

type result struct {
	*http.Response
	err error
}

// prepare returns a query that is yet to be sent. Its line is a method and a target.
func (p *pair) prepare(line string, body io.Reader, fields ...string) *query {
	ctx, leave := context.WithTimeout(p.t.Context(), 2*patience)
	method, target, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(ctx, method, p.from.scheme()+"://"+p.address, body)
	require.NoError(p.t, err)
	r.URL.Opaque, r.Host, r.Header["User-Agent"] = target, "a", nil
	if strings.HasPrefix(target, "//") {
		r.URL.Opaque, r.URL.Path = "", target
	}
	for _, field := range fields {
		key, value, _ := strings.Cut(field, ": ")
		r.Header.Add(key, value)
	}
	return &query{r, p, leave, make(chan result, 1)}
}

func (q *query) send() *query {
	go func() {
		answer, err := q.p.transport.RoundTrip(q.Request) //nolint:bodyclose // the end of its context does that
		q.result <- result{answer, err}
	}()
	return q
}

func (p *pair) ask(line string, fields ...string) *query {
	return p.prepare(line, nil, fields...).send()
}

func (p *pair) upload(method, body string) *query {
	return p.prepare(method+" /", strings.NewReader(body)).send()
}

// trickle posts a body of that length, or of none for -1, which the test writes.
func (p *pair) trickle(length int64) (*query, *io.PipeWriter) {
	body, feed := io.Pipe()
	q := p.prepare("POST /", body)
	q.ContentLength = length
	context.AfterFunc(q.Context(), func() { feed.CloseWithError(context.Canceled) })
	return q.send(), feed
}

// head waits for the final answer to begin.
func (q *query) head(status int) result {
	q.p.t.Helper()
	got := receive(q.p.t, q.result)
	require.NoError(q.p.t, got.err)
	require.Equal(q.p.t, status, got.StatusCode, got.Header)
	require.Equal(q.p.t, q.p.from.two, got.ProtoMajor == 2)
	return got
}

// gets waits for a whole answer.
func (q *query) gets(status int, body string) result {
	q.p.t.Helper()
	got := q.head(status)
	q.p.readsAll(got.Body, body)
	return got
}

func (q *query) refused(status int, code Refusal) (got refusal) {
	q.p.t.Helper()
	answer := q.head(status)
	defer answer.Body.Close()
	require.NoError(q.p.t, json.NewDecoder(answer.Body).Decode(&got))
	q.p.readsAll(answer.Body, "")
	require.Equal(q.p.t, code, got.Code)
	got.header = answer.Header
	return got
}

func (p *pair) reads(from io.Reader, want string) {
	p.t.Helper()
	p.readsAll(io.LimitReader(from, int64(len(want))), want)
}

func (p *pair) readsAll(from io.Reader, want string) {
	p.t.Helper()
	got, err := io.ReadAll(from)
	require.NoError(p.t, err)
	require.True(p.t, want == string(got), "%d bytes, not %d: %.80q", len(got), len(want), got) //nolint:testifylint // Equal would print megabytes
}

// breaks checks that a body does not end as a whole one does.
func (p *pair) breaks(body io.Reader) {
	p.t.Helper()
	_, err := io.Copy(io.Discard, body)
	require.Error(p.t, err)
	require.NotErrorIs(p.t, err, context.DeadlineExceeded)
}

func (p *pair) occupy() (*query, *visit) { return p.ask("GET /"), p.next() }

// serves checks that an ordinary request gets through.
func (p *pair) serves() {
	p.t.Helper()
	q, v := p.ask("GET /after"), p.next()
	require.Equal(p.t, "/after", v.r.RequestURI)
	v.reply("ok")
	q.gets(200, "ok")
}

// holds checks that the slot is not lent again until free is called.
func (p *pair) holds(free func()) {
	p.t.Helper()
	waiter := p.ask("GET /")
	p.untilQueued(1)
	assert.Never(p.t, func() bool { return len(p.visits) > 0 }, 30*time.Millisecond, time.Millisecond)
	free()
	p.next().reply("ok")
	waiter.gets(200, "ok")
}
