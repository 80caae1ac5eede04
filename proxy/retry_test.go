package proxy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/limiter"
)

func retryOnce(s *settings) { s.Retries = 1 }

func TestDroppedRequestIsSentAgainOnlyIfThatIsSafe(t *testing.T) {
	t.Parallel()
	put := request("PUT /", "Content-Length: 1")
	for name, c := range map[string]struct {
		head, body, heard string
		change            func(*settings)
		again             bool
	}{
		"GET":                  {head: get, again: true},
		"PUT at hand":          {head: put, body: "a", again: true},
		"PUT that streamed":    {head: put, body: "a", change: func(s *settings) { s.Buffer = 0 }},
		"POST":                 {head: post(1), body: "a"},
		"client has seen some": {head: get, heard: "HTTP/1.1 103 Early Hints\r\n\r\n"},
		"no retries":           {head: get, change: func(s *settings) { s.Retries = 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, retryOnce, func(s *settings) {
				if c.change != nil {
					c.change(s)
				}
			})
			client, first := r.send(c.head+c.body), r.next()
			first.expect(c.body)
			first.write(c.heard)
			first.Close()
			client.expect(c.heard)
			if !c.again {
				client.refused(502, WorkerFailed)
				return
			}
			second := r.next()
			assert.Equal(t, first.head, second.head)
			second.expect(c.body)
			second.reply(okay)
			client.expect(okay)
		})
	}
}

func TestRetriesAreCounted(t *testing.T) {
	t.Parallel()
	r := start(t, retryOnce)
	client := r.send(get)
	r.next().Close()
	r.next().Close()
	client.refused(502, WorkerFailed)
}

func TestRequestThatKilledItsWorkerIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := start(t, retryOnce)
	client, call := r.occupy()
	r.app.Close()
	call.Close()
	client.refused(502, WorkerFailed)
}

func TestPostDoesNotGoIntoAConnectionThatTheWorkerHasClosed(t *testing.T) {
	t.Parallel()
	r := start(t)
	client := r.send("")
	for range 20 {
		client.write(post(1) + "a")
		call := r.next()
		call.expect("a")
		call.write(okay)
		call.Close()
		client.expect(okay)
	}
}

func TestRequestWaitsForAnAppThatIsNotUp(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.app.Close()
	client := r.send(post(1) + "a")
	r.until(func(s limiter.Stats) bool { return s.Queued == 1 && s.Resources == 0 })
	r.app = listen(t, r.app.Addr().String())
	go r.accept(r.app)
	call := r.next()
	call.expect("a")
	call.reply(okay)
	client.expect(okay)
}
