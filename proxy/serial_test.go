package proxy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkerThatServesOneConnectionAtATimeGetsToThemAll(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.pool.Concurrency = 2 })
	busy, first := r.occupy()
	waiting, second := r.occupy() // which such a worker has yet to accept
	deadline := time.Now().Add(patience)
	for err := error(nil); err == nil; _, err = first.tryHead() {
		require.True(t, time.Now().Before(deadline), "the first connection is reused for ever")
		first.write(okay)
		busy.expect(okay)
		busy.write(get)
	}
	second.reply(okay)
	waiting.expect(okay)
	r.next().reply(okay)
	busy.expect(okay)
}

func TestConnectionsNeverOutnumberTheSlots(t *testing.T) {
	t.Parallel()
	r := start(t)
	clients := []*wire{r.send(get), r.send(get), r.send(post(0))}
	var last *wire
	for range clients {
		call := r.next()
		if last != nil && last != call.wire {
			_, err := last.Read(make([]byte, 1))
			assert.Error(t, err, "the earlier connection is closed")
		}
		last = call.wire
		call.reply(okay)
	}
	for _, client := range clients {
		client.expect(okay)
	}
}
