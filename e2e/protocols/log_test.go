package protocols

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

type accessLine struct {
	Peer, Method, Path, Pool, Route, Refusal string
	Status                                   int
	Queue                                    int `json:"queue_us"`
	Service                                  int `json:"service_us"`
}

func accessOf(t *testing.T, w *weirtest.Weir, id string) (line accessLine) {
	require.NoError(t, json.Unmarshal([]byte(w.AwaitLog(`"request_id":"`+id+`"`)), &line))
	return line
}

func TestTheAccessLogTellsHowEachRequestEnded(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t)
	w := weirtest.Start(t, weirtest.Env{
		"WEIR_UPSTREAM": app.Serve(), "WEIR_ACCESS_LOG": "true", "WEIR_CONCURRENCY": "1", "WEIR_MAX_QUEUE": "1",
	})
	w.Go("/hold/a", "X-Request-Id", "served")
	held := app.Next()
	leaver := dial(t, w.Addr, head("GET /", "X-Request-Id: left"))
	w.AwaitMetric(1, "weir_queued")
	w.Get("/", "X-Request-Id", "refused")
	leaver.Close()
	left := accessOf(t, w, "left")
	held.Release()

	assert.Equal(t, 499, left.Status)
	assert.Positive(t, left.Queue)
	assert.Zero(t, left.Service)
	served := accessOf(t, w, "served")
	assert.Greater(t, served.Service, left.Queue)
	served.Service = 0
	assert.Equal(t, accessLine{Peer: "127.0.0.1", Method: "GET", Path: "/hold/a", Pool: "default", Route: "default", Status: 200}, served)
	refused := accessOf(t, w, "refused")
	assert.Equal(t, 503, refused.Status)
	assert.Equal(t, "QUEUE_FULL", refused.Refusal)

	expecting := dial(t, w.Addr, head("POST /status/401", "X-Request-Id: expected", "Expect: 100-continue", "Content-Length: 1"))
	require.Equal(t, 100, expecting.answer(http.MethodPost).Status)
	require.Equal(t, 401, expecting.send("a").answer(http.MethodPost).Status)
	assert.Equal(t, 401, accessOf(t, w, "expected").Status)
	assert.Equal(t, 1.0, w.Metric("weir_requests_total", `code="401"`))
}

func TestTheAccessLogKeepsTextAsTextAndNoSecret(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"json", "text"} {
		w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve(), "WEIR_ACCESS_LOG": "true", "WEIR_LOG_FORMAT": format})
		before := len(w.Log())
		requests := []string{
			head("GET /?token=SECRET", "Authorization: Bearer SECRET", "Cookie: a=SECRET", "X-Api-Key: SECRET", "Referer: /?SECRET"),
			head("GET http://user:SECRET@a/#SECRET"),
			head("CONNECT user:SECRET@a:1"),
			head("GET user:SECRET@a"),
			head("GET /\"status=1\u009b2J\u2028\xff", "X-Request-Id: a\" status=1 \u202e"),
			head("GET /\x1b[2J"),
			head("GET /"+strings.Repeat("a", 60_000), "X-Request-Id: "+strings.Repeat("a", 5000)),
			head("GET /", "Authorization SECRET"),
		}
		for _, text := range requests {
			dial(t, w.Addr, text).answer(http.MethodGet)
		}
		var log string
		weirtest.Await(t, "a line for each request", func() bool {
			log = w.Log()[before:]
			return strings.Count(log, "\n") >= len(requests)
		})
		assert.NotContains(t, log, "SECRET")
		assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x{80}-\x{9f}\x{2028}\x{202e}]`, log)
		assert.Equal(t, len(requests), strings.Count(log, "\n"), log)
		assert.Less(t, len(log), 5000)
	}
}
