package protocols

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/weir/weir/internal/weirtest"
)

func padded(size int) string {
	return head("GET /", "X: "+strings.Repeat("a", size-len(head("GET /", "X: "))))
}

func TestAHeadMayHave64KiB(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve()})
	assert.Equal(t, 200, dial(t, w.Addr, padded(64<<10)).answer(http.MethodGet).Status)
	dial(t, w.Addr, padded(64<<10+1)).refused(431, "HEAD_TOO_LARGE")

	two := transport(t, true)
	assert.Equal(t, 200, call(t, two, w.Addr, "GET /\nX: "+strings.Repeat("a", 63<<10)).Status)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL, nil)
	require.NoError(t, err)
	request.Header.Set("X", strings.Repeat("a", 65<<10))
	_, err = two.RoundTrip(request) //nolint:bodyclose // there is none
	assert.ErrorContains(t, err, "larger than peer's advertised limit")
}

func TestAHeadAHandshakeAndAPrefaceMayEachTakeTenSeconds(t *testing.T) {
	t.Parallel()
	env := weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve()}
	plain := weirtest.Start(t, env)
	secure(t, env)
	encrypted := weirtest.Start(t, env)

	begun := time.Now()
	trickler := dial(t, plain.Addr, "GET / HTTP/1.1\r\nX: ")
	stalled := []*raw{dial(t, plain.Addr, http2.ClientPreface[:20]), dial(t, encrypted.Addr, "\x16\x03\x01")}
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			trickler.send("a")
		}
	}()
	trickler.refused(408, "CLIENT_TIMEOUT")
	assert.GreaterOrEqual(t, time.Since(begun), 10*time.Second)
	for _, c := range stalled {
		_, err := io.Copy(io.Discard, c)
		assert.NoError(t, err, "it is closed")
	}
}

func TestLargeHeadsShareABudgetThatSmallOnesDoNotNeed(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve(), "WEIR_MAX_CONNECTIONS": "1000"})
	large := padded(64 << 10)
	var unfinished []*raw
	for range 300 { // 16 MiB holds 292
		unfinished = append(unfinished, dial(t, w.Addr, large[:len(large)-1]))
	}
	weirtest.Await(t, "a refusal", func() bool { return w.Metric("weir_refused_total", `reason="BUFFERS_FULL"`) > 0 })
	assert.Equal(t, 200, w.Get("/").Status)
	for _, c := range unfinished {
		c.Close()
	}
	weirtest.Await(t, "room again", func() bool { return dial(t, w.Addr, large).answer(http.MethodGet).Status == 200 })
}

func TestAtMaxConnectionsIdleOnesMakeRoomAndThenNewOnesAreRefused(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": app.Serve(), "WEIR_MAX_CONNECTIONS": "3", "WEIR_CONCURRENCY": "10"})
	idle, idleTwo := dial(t, w.Addr, head("GET /")), dialHTTP2(t, w.Addr)
	idle.answer(http.MethodGet)
	for range 3 {
		w.Go("/hold/a")
		app.Next()
	}
	for _, c := range []*raw{idle, idleTwo.raw} {
		_, err := io.Copy(io.Discard, c)
		assert.NoError(t, err, "it is closed")
	}
	dial(t, w.Addr, head("GET /")).refused(503, "TOO_MANY_CONNECTIONS")
	assert.Equal(t, 503, call(t, transport(t, true), w.Addr, "GET /").Status)
	w.AwaitLog("WEIR_MAX_CONNECTIONS")
}

// A framed is a connection on which the test writes HTTP/2 by hand.
type framed struct {
	*raw
	*http2.Framer
}

// dialHTTP2 returns once weir has acknowledged the settings.
func dialHTTP2(t *testing.T, address string) framed {
	c := dial(t, address, http2.ClientPreface)
	f := framed{c, http2.NewFramer(c, c.in)}
	require.NoError(t, f.WriteSettings())
	for !awaitFrame[*http2.SettingsFrame](f).IsAck() { //nolint:revive // reading is all there is to do
	}
	return f
}

func awaitFrame[F http2.Frame](f framed) F {
	for {
		frame, err := f.ReadFrame()
		require.NoError(f.t, err)
		if wanted, ok := frame.(F); ok {
			return wanted
		}
	}
}

// open begins the nth stream, a GET of a short path.
func (f framed) open(n int, path string) error {
	block := bytes.Join([][]byte{{0x82, 0x86, 0x01, 1, 'a', 0x04, byte(len(path))}, []byte(path)}, nil) // GET, http, :authority, :path
	return f.WriteHeaders(http2.HeadersFrameParam{StreamID: uint32(2*n + 1), BlockFragment: block, EndStream: true, EndHeaders: true})
}

func TestAConnectionMayHave250Streams(t *testing.T) {
	t.Parallel()
	w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve(), "WEIR_CONCURRENCY": "1"})
	f := dialHTTP2(t, w.Addr)
	for n := range 251 {
		require.NoError(t, f.open(n, "/hold/a"))
	}
	reset := awaitFrame[*http2.RSTStreamFrame](f)
	assert.Equal(t, uint32(501), reset.StreamID)
	assert.Equal(t, http2.ErrCodeRefusedStream, reset.ErrCode)
	w.AwaitMetric(249, "weir_queued")
}

func TestRunningOutOfDescriptorsNeitherSpinsNorSilencesTheAdminPort(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	for _, setting := range []string{"auto", "10000"} {
		app := weirtest.NewApp(t)
		w := weirtest.StartUnder(t, []string{"sh", "-c", `ulimit -n 100 && exec "$@"`, "sh"},
			weirtest.Env{"WEIR_UPSTREAM": app.Serve(), "WEIR_CONCURRENCY": "1", "WEIR_MAX_CONNECTIONS": setting})
		first := w.Go("/hold/a")
		held := app.Next()
		var crowd []*raw
		for range 300 {
			crowd = append(crowd, dial(t, w.Addr, head("GET /")))
		}
		weirtest.Await(t, "a refusal", func() bool { return w.Metric("weir_refused_total", `reason="TOO_MANY_CONNECTIONS"`) > 0 })
		assert.True(t, w.Ready())

		before := cpuSeconds(t, w.PID)
		time.Sleep(time.Second)
		assert.Less(t, cpuSeconds(t, w.PID)-before, 0.25)
		assert.NotContains(t, w.Log(), "too many open files")

		for _, c := range crowd {
			c.Close()
		}
		held.Release()
		assert.Equal(t, 200, (<-first).Status)
		weirtest.Await(t, "service", func() bool { return (<-w.Go("/")).Status == 200 })
	}
}

func cpuSeconds(t *testing.T, pid int) float64 {
	process, err := procfs.NewProc(pid)
	require.NoError(t, err)
	stat, err := process.Stat()
	require.NoError(t, err)
	return stat.CPUTime()
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestABodyOfAnySizePassesInConstantMemory(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	const size = 128 << 20
	app := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // both protocols have it
		_, _ = io.Copy(w, r.Body)
	}))
	for _, scheme := range []string{"http", "h2c"} {
		w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": scheme + "://" + app})
		before := peakMemory(t, w.PID)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.URL, io.LimitReader(zeros{}, size))
		require.NoError(t, err)
		response, err := transport(t, scheme == "h2c").RoundTrip(request)
		require.NoError(t, err)
		echoed, err := io.Copy(io.Discard, response.Body)
		response.Body.Close()
		require.NoError(t, err)
		assert.EqualValues(t, size, echoed)
		assert.Less(t, peakMemory(t, w.PID)-before, uint64(size/2))
	}
}

func peakMemory(t *testing.T, pid int) uint64 {
	process, err := procfs.NewProc(pid)
	require.NoError(t, err)
	status, err := process.NewStatus()
	require.NoError(t, err)
	return status.VmHWM
}
