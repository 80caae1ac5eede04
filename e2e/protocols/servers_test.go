package protocols

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

const plainPython = "python3 plain.py"

// spawn runs a real server on its app in testdata, which answers with the length of the request's body.
func spawn(t *testing.T, command string) *weirtest.Weir {
	words := strings.Fields(command)
	weirtest.Require(t, words[0])
	env := weirtest.Env{"WEIR_WORKERS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
	return weirtest.StartUnder(t, []string{"sh", "-c", `cd testdata && exec "$@"`, "sh"}, env, words...)
}

func TestNoRealServersOdditiesReachTheClient(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("a", 2<<20)
	for _, command := range []string{
		"gunicorn -b 127.0.0.1:{port} app:wsgi",
		"gunicorn -b 127.0.0.1:{port} --threads 2 app:wsgi",
		"uvicorn --port {port} --lifespan off app:asgi",
		"node app.js",
		"puma -b tcp://127.0.0.1:{port}",
		"php -S 127.0.0.1:{port}",
		plainPython,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := spawn(t, command)
			c := dial(t, w.Addr, "") // one connection throughout: a stray byte would spoil the next answer
			assert.Empty(t, c.send(head("HEAD /")).answer(http.MethodHead).Body)
			assert.Equal(t, "0", c.send(head("GET /")).answer(http.MethodGet).Body)

			assert.Equal(t, 100, c.send(head("POST /", "Expect: 100-continue", "Content-Length: 3")).answer(http.MethodPost).Status)
			assert.Equal(t, "3", c.send("abc").answer(http.MethodPost).Body)
			answer := c.send(head("POST /", "Expect: 100-continue", fmt.Sprint("Content-Length: ", len(large))) + large).answer(http.MethodPost)
			if answer.Status == 100 {
				answer = c.answer(http.MethodPost)
			}
			assert.Equal(t, fmt.Sprint(len(large)), answer.Body)

			assert.Equal(t, "3", call(t, transport(t, true), w.Addr, "POST /\n\nabc").Body)

			c.send(head("GET /"))
			weirtest.Await(t, "the request to start", func() bool {
				pool := w.Pool()
				return pool.InFlight > 0 || pool.Requests == 6
			})
			require.NoError(t, c.CloseWrite())
			assert.Equal(t, "0", c.answer(http.MethodGet).Body, "a half-close is not passed on")
			assert.Zero(t, w.Metric("weir_refused_total"))
		})
	}
}

func TestAnAnswerBeforeTheBodyWasReadReachesTheClient(t *testing.T) {
	t.Parallel()
	w := spawn(t, plainPython)
	for _, size := range []int{100 << 10, 8 << 20} {
		text := head("PUT /", fmt.Sprint("Content-Length: ", size)) + strings.Repeat("a", size)
		assert.Equal(t, http.StatusNotImplemented, dial(t, w.Addr, text).answer(http.MethodPut).Status)
	}
}

func TestPostsSpacedAtTheWorkersKeepAliveTimeNeitherFailNorRepeat(t *testing.T) {
	t.Parallel()
	const keepAlive, posts = 200 * time.Millisecond, 11
	var served atomic.Int32
	app := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		served.Add(1)
	}))
	app.Config.IdleTimeout = keepAlive
	app.Start()
	t.Cleanup(app.Close)
	c := dial(t, weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": app.URL}).Addr, "")
	for i := range posts {
		assert.Equal(t, 200, c.send(head("POST /", "Content-Length: 1")+"a").answer(http.MethodPost).Status)
		time.Sleep(keepAlive - time.Duration(i)*100*time.Microsecond)
	}
	assert.EqualValues(t, posts, served.Load())
}
