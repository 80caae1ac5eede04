package proxy

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/weir/weir/internal/sock.(*poller).run"))
}

// patience bounds a wait for something that must happen.
const patience = 20 * time.Second

const (
	get  = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
	okay = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	// streaming begins an answer in chunks.
	streaming = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
)

// request returns a head with some more lines.
func request(line string, fields ...string) string {
	return strings.Join(append([]string{line + " HTTP/1.1", "Host: a"}, fields...), "\r\n") + "\r\n\r\n"
}

// A rig is a Server between sockets that the test speaks through by hand, as the
// clients and as the one worker. Each step of a test is so a barrier for the next.
type rig struct {
	t       testing.TB
	server  *Server
	slots   *limiter.Pool[*worker.Worker]
	address string
	app     net.Listener
	calls   chan *call
	records chan Record
	log     logBuffer
}

type settings struct {
	Options
	Policy
	pool worker.Options
	// before are routes to the same pool that come before the one that takes everything.
	before []Route
}

func (s *settings) routes(pool *worker.Pool, observer Observer) []Route {
	for i := range s.before {
		s.before[i].Pool, s.before[i].Observer = pool, observer
	}
	return s.before
}

// start runs a proxy with one slot, and checks at the end that it holds nothing.
func start(t testing.TB, changes ...func(*settings)) *rig {
	r := &rig{t: t, app: listen(t, "127.0.0.1:0"), calls: make(chan *call, 100), records: make(chan Record, 1000)}
	upstream, err := worker.ParseUpstream(r.app.Addr().String())
	require.NoError(t, err)
	s := settings{
		Options: Options{
			ClientTimeout: time.Minute, Buffer: 1 << 20, Unrouted: r,
			TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		},
		Policy: Policy{Timeout: time.Minute},
		pool:   worker.Options{Upstreams: []worker.Upstream{upstream}, Concurrency: 1},
	}
	for _, change := range changes {
		change(&s)
	}
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	pool := worker.NewPool(s.pool, log)
	r.server = New(append(s.routes(pool, r), Route{Name: "default", Pool: pool, Policy: s.Policy, Observer: r}), s.Options, log)
	r.slots = pool.Limiter()
	front := listen(t, "127.0.0.1:0")
	r.address = front.Addr().String()

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, pool.Run(ctx)) })
	running.Go(func() { assert.NoError(t, r.server.Serve(front)) })
	go r.accept(r.app)
	t.Cleanup(func() {
		limit, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		assert.NoError(t, r.server.Shutdown(limit))
		stats := r.slots.Stats()
		assert.Zero(t, stats.Leases+stats.Queued, "leases and waiters")
		assert.Zero(t, r.server.budget.lent.Load()+r.server.budget.heads.Load(), "memory")
		assert.Empty(t, r.calls, "requests that the worker should not have had")
		stop()
		running.Wait()
		r.app.Close()
	})
	r.until(func(s limiter.Stats) bool { return s.Resources > 0 })
	return r
}

func listen(t testing.TB, address string) net.Listener {
	l, err := net.Listen("tcp", address)
	require.NoError(t, err)
	return l
}

func (r *rig) Observe(record Record) {
	select {
	case r.records <- record:
	default:
	}
}

func (r *rig) record() Record { return receive(r.t, r.records) }

// next returns the next request to reach the worker.
func (r *rig) next() *call {
	c := receive(r.t, r.calls)
	r.t.Cleanup(func() { c.Close() })
	return c
}

func receive[T any](t testing.TB, from chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

func (r *rig) until(holds func(limiter.Stats) bool) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return holds(r.slots.Stats()) }, patience, time.Millisecond)
}

func (r *rig) untilQueued(n int) { r.until(func(s limiter.Stats) bool { return s.Queued == n }) }
func (r *rig) untilFree()        { r.until(func(s limiter.Stats) bool { return s.Leases == 0 }) }

// send opens a client's connection and writes text to it.
func (r *rig) send(text string) *wire {
	conn, err := net.Dial("tcp", r.address)
	require.NoError(r.t, err)
	w := newWire(r.t, conn)
	r.t.Cleanup(func() { conn.Close() })
	w.write(text)
	return w
}

// occupy takes the slot with a request that the worker has yet to answer.
func (r *rig) occupy() (*wire, *call) { return r.send(get), r.next() }

// serves checks that an ordinary request gets through.
func (r *rig) serves() {
	client := r.send(request("GET /after"))
	call := r.next()
	assert.Contains(r.t, call.head, "GET /after ")
	call.reply(okay)
	client.expect(okay)
}

func (r *rig) accept(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go r.await(newWire(r.t, conn))
	}
}

// await hands the test the connection's next request.
func (r *rig) await(w *wire) {
	if head, err := w.tryHead(); err == nil {
		r.calls <- &call{wire: w, head: head, rig: r}
	} else {
		w.Close()
	}
}

// A call is a request at the worker, with its body still to be read.
type call struct {
	*wire
	head string
	rig  *rig
}

// reply ends the call, and keeps its connection for another.
func (c *call) reply(text string) {
	c.write(text)
	go c.rig.await(c.wire)
}

// A wire is one end of a connection.
type wire struct {
	*net.TCPConn
	t  testing.TB
	in *bufio.Reader
}

func newWire(t testing.TB, conn net.Conn) *wire {
	_ = conn.SetDeadline(time.Now().Add(2 * patience))
	tcp, _ := conn.(*net.TCPConn)
	return &wire{TCPConn: tcp, t: t, in: bufio.NewReader(conn)}
}

func (w *wire) write(text string) {
	w.t.Helper()
	_, err := io.WriteString(w, text)
	assert.NoError(w.t, err)
}

// expect reads exactly want.
func (w *wire) expect(want string) {
	w.t.Helper()
	got := make([]byte, len(want))
	n, err := io.ReadFull(w.in, got)
	if len(want) < 1000 {
		require.Equal(w.t, want, string(got[:n]))
	}
	require.NoError(w.t, err)
	require.True(w.t, want == string(got), "the bytes differ") //nolint:testifylint // Equal would print megabytes
}

// expectEnd reads want, and then a clean end.
func (w *wire) expectEnd(want string) {
	w.t.Helper()
	got, err := io.ReadAll(w.in)
	require.NoError(w.t, err)
	require.Equal(w.t, want, string(got))
}

func (w *wire) tryHead() (head string, err error) {
	for err == nil && !strings.HasSuffix(head, "\r\n\r\n") {
		var line string
		line, err = w.in.ReadString('\n')
		head += line
	}
	return head, err
}

type refusal struct {
	Status       int
	Code         Refusal
	Detail       string
	RequestID    string `json:"request_id"`
	header       http.Header
	closesSocket bool
}

// refused reads a refusal, which must be that one.
func (w *wire) refused(status int, code Refusal) (got refusal) {
	w.t.Helper()
	answer, err := http.ReadResponse(w.in, nil)
	require.NoError(w.t, err)
	defer answer.Body.Close()
	require.Equal(w.t, status, answer.StatusCode)
	require.NoError(w.t, json.NewDecoder(answer.Body).Decode(&got))
	require.Equal(w.t, code, got.Code)
	got.header, got.closesSocket = answer.Header, answer.Close
	return got
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}
