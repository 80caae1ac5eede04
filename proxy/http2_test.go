package proxy

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *crowd) count() (conns, streams int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.conns), w.size - len(w.conns)
}

func TestAdmittedUploadFinishesWithAllOtherStreamsQueuedBehindIt(t *testing.T) {
	t.Parallel()
	p := startPair(t, plainTwo, plainOne, func(s *settings) { s.Buffer = 0 })
	p.transport.HTTP2.StrictMaxConcurrentRequests = true // one connection
	body := pattern(streamWindow + 1)
	p.serves() // the client now knows weir's limits
	admitted, feed := p.trickle(int64(len(body)))
	v := p.next()
	var waiters []*query
	for range maxStreams - 1 {
		waiters = append(waiters, p.upload("POST", body))
	}
	p.untilQueued(len(waiters))
	conns, _ := p.server.crowd.count()
	require.Equal(t, 1, conns)

	go func() {
		_, err := io.WriteString(feed, body)
		feed.CloseWithError(err)
	}()
	p.readsAll(v.r.Body, body)
	for _, q := range waiters {
		q.leave()
	}
	p.untilQueued(0)
	v.reply("ok")
	admitted.gets(200, "ok")
}

func TestStreamThatTakesNoAnswerIsCountedUntilItIsCut(t *testing.T) {
	t.Parallel()
	p := startPair(t, plainTwo, plainOne, impatient)
	p.transport.HTTP2.MaxReceiveBufferPerStream = 1
	q, v := p.occupy()
	v.reply("more than the window")
	answer := q.head(200)
	require.Eventually(t, func() bool {
		_, streams := p.server.crowd.count()
		return streams == 0
	}, patience, patience/1000)
	p.breaks(answer.Body)
}

func TestStreamsCountAgainstMaxConnections(t *testing.T) {
	t.Parallel()
	p := startPair(t, plainTwo, plainOne, func(s *settings) { s.MaxConnections = 2 })
	q, v := p.occupy()
	p.ask("GET /").refused(503, TooManyConnections)
	v.reply("ok")
	q.gets(200, "ok")
}

func TestPostsThatAnH2CWorkerTurnsAwayUnreadAreOfferedAgain(t *testing.T) {
	t.Parallel()
	const clients, rounds = 8, 10
	for name, c := range map[string]struct {
		streams int
		header  http.Header
	}{
		"with REFUSED_STREAM": {streams: 1},
		"with GOAWAY":         {header: http.Header{"Connection": {"close"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPair(t, plainOne, protocol{two: true, streams: c.streams}, func(s *settings) { s.pool.Concurrency, s.Buffer = clients, 0 })
			var asking sync.WaitGroup
			for client := range clients {
				asking.Go(func() {
					for round := range rounds {
						body := fmt.Sprint(client, ".", round)
						got := <-p.prepare("POST /", io.MultiReader(strings.NewReader(body))).send().result
						if assert.NoError(t, got.err) {
							echo, _ := io.ReadAll(got.Body)
							assert.Equal(t, body, string(echo))
						}
					}
				})
			}
			for range clients * rounds {
				v := p.next()
				body, _ := io.ReadAll(v.r.Body)
				v.Header()["Connection"] = c.header["Connection"]
				v.reply(string(body))
			}
			asking.Wait()
		})
	}
}

func TestRequestWithAnEmptyHostReachesAnH2CWorker(t *testing.T) {
	t.Parallel()
	p := startPair(t, plainOne, plainTwo)
	p.send("GET / HTTP/1.1\r\nHost:\r\n\r\n")
	assert.Equal(t, "localhost", p.next().r.Host)
}

func appendFrame(dst []byte, kind, flags byte, stream uint32, payload string) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, 0, 0, byte(len(payload)), kind, flags), stream)
	return append(dst, payload...)
}

func TestStreamsThatAreResetAtOnceCostTheWorkerNextToNothing(t *testing.T) {
	t.Parallel()
	p := startPair(t, plainTwo, plainOne)
	const headers, reset, settings, ping, streams = 1, 3, 4, 6, 2 * resetRate
	text := appendFrame([]byte(prefaceLine+"\r\nSM\r\n\r\n"), settings, 0, 0, "")
	for id := uint32(1); id < 2*streams; id += 2 {
		text = appendFrame(text, headers, 5, id, "\x82\x86\x84\x01\x01a") // all of a GET of http://a/
		text = appendFrame(text, reset, 0, id, "\x00\x00\x00\x08")
	}
	client := p.send(string(appendFrame(text, ping, 0, 0, "all read")))
	for heard, err := "", error(nil); err == nil && !strings.HasSuffix(heard, "all read"); { // or net/http hangs up
		heard, err = client.in.ReadString('d')
	}
	client.Close()
	assert.Less(t, p.slots.Stats().Arrivals, uint64(streams/2)) // how many beat their reset is up to the scheduler
	require.Eventually(t, func() bool {
		select {
		case v := <-p.visits:
			v.drop()
		default:
		}
		return p.server.crowd.empty()
	}, patience, patience/1000)
}
