package proxy

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const okayAndClose = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok"

func (r *rig) shutdown(ctx context.Context) chan error {
	done := make(chan error, 1)
	go func() { done <- r.server.Shutdown(ctx) }()
	return done
}

func TestShutdownFinishesRunningAndQueuedRequests(t *testing.T) {
	t.Parallel()
	r := start(t)
	idle := r.send(get)
	r.next().reply(okay)
	idle.expect(okay)
	running, call := r.occupy()
	waiter := r.send(get)
	r.untilQueued(1)
	done := r.shutdown(t.Context())
	idle.expectEnd("")

	call.reply(okay)
	r.next().reply(okay)
	for _, client := range []*wire{running, waiter} {
		client.expectEnd(okayAndClose)
		client.Close()
	}
	assert.NoError(t, receive(t, done))
}

func TestDrainStillAcceptsButClosesEachConnection(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.server.Drain()
	client, call := r.occupy()
	call.reply(okay)
	client.expectEnd(okayAndClose)
}

func TestShutdownThatRunsOutAbortsEverything(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.pool.Concurrency = 2 })
	partHead, partBody := r.send("GET / HT"), r.send(post(2)+"a")
	tunnel, _ := r.openTunnel()
	running, _ := r.occupy()
	waiter := r.send(get)
	r.untilQueued(1)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	done := r.shutdown(ctx)
	for _, client := range []*wire{partHead, partBody, running, waiter} {
		client.refused(503, Aborted)
	}
	tunnel.expectEnd("")
	assert.ErrorIs(t, receive(t, done), context.Canceled)
}

// The rig's cleanup and goleak make the assertions: no lease, waiter, block or goroutine is left.
func TestClientsThatLeaveAtAnyMomentLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	for _, onAbort := range []OnAbort{Finish, Cancel} {
		r := start(t, func(s *settings) { s.OnAbort, s.Buffer, s.pool.Concurrency = onAbort, 8<<10, 2 })
		stop := r.answerAll(answerOf(200<<10) + pattern(200<<10))
		texts := []string{get, get + get, post(4<<10) + pattern(4<<10), post(100<<10) + pattern(100<<10)}
		var clients sync.WaitGroup
		for seed := range uint64(8) {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 40 {
					leaveSomewhere(r, random, texts[random.IntN(len(texts))])
				}
			})
		}
		clients.Wait()
		limit, cancel := context.WithTimeout(t.Context(), patience)
		require.NoError(t, r.server.Shutdown(limit))
		cancel()
		stop()
	}
}

func leaveSomewhere(r *rig, random *rand.Rand, text string) {
	client := r.send(text[:min(len(text), random.IntN(2*len(text)))])
	_ = client.SetReadDeadline(time.Now().Add(time.Duration(random.Int64N(int64(10 * time.Millisecond)))))
	_, _ = io.CopyN(io.Discard, client, random.Int64N(200<<10))
	_ = client.SetLinger(random.IntN(2) - 1)
	client.Close()
}

// answerAll has the worker give every request that answer, without waiting for its body.
func (r *rig) answerAll(text string) (stop func()) {
	answer := []byte(text)
	r.app.Close()
	r.app = listen(r.t, r.app.Addr().String())
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			conn, err := r.app.Accept()
			if err != nil {
				return
			}
			calls.Go(func() {
				defer conn.Close()
				for buffer := make([]byte, 4<<10); ; {
					n, err := conn.Read(buffer)
					if err != nil {
						return
					}
					if slices.Contains(buffer[:n], '\n') { // a head: the bodies have no line ends
						_, _ = conn.Write(answer)
					}
				}
			})
		}
	})
	return func() { r.app.Close() }
}

func TestSmallRequestAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("sync.Pool drops values at random under the race detector")
	}
	r := start(t, func(s *settings) { s.pool.Concurrency = 0 })
	defer r.answerAll(okay)()
	var client net.Conn = r.send("")
	answer := make([]byte, len(okay))
	for _, text := range [][]byte{[]byte(request("GET /", "Connection: keep-alive", "Accept: */*")), []byte(post(3) + "abc")} {
		assert.Zero(t, testing.AllocsPerRun(2000, func() {
			_, _ = client.Write(text)
			_, _ = io.ReadFull(client, answer)
		}))
		assert.Equal(t, okay, string(answer))
	}
}
