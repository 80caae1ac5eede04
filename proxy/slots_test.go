package proxy

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// stillWaits checks that a waiter is not let in during a time in which weir
// would have noticed any departure.
func (r *rig) stillWaits() {
	r.untilQueued(1)
	assert.Never(r.t, func() bool { return len(r.calls) > 0 }, 50*time.Millisecond, 5*time.Millisecond)
}

func TestWorkerNeverHasBothWhenTheFirstIsGivenUp(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]func(*rig) *call{
		"its client leaves": func(r *rig) *call {
			client, call := r.occupy()
			client.Close()
			return call
		},
		"its deadline passes": func(r *rig) *call {
			client, call := r.send(request("GET /", "Weir-Deadline: 1s")), r.next()
			assert.True(r.t, client.refused(504, DeadlineExceeded).closesSocket)
			return call
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			first := giveUp(r)
			second := r.send(get)
			r.stillWaits()
			first.write("HTTP/1.0 204 No Content\r\n\r\n")
			r.next().reply(okay)
			second.expect(okay)
		})
	}
}

func TestClientThatOnlyHalfClosedGetsItsAnswer(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.occupy()
	require.NoError(t, client.CloseWrite())
	call.write(answerOf(2) + "o")
	client.expect(answerOf(2) + "o")
	r.until(func(s limiter.Stats) bool { return s.Busy == 0 }) // long enough to be watched
	call.write("k")
	client.expectEnd("k")
}

func TestCancelHangsUpOnTheWorkerAndFreesTheSlot(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.OnAbort = Cancel })
	client, call := r.occupy()
	client.Close()
	call.expectEnd("")
	assert.Equal(t, StatusClientLeft, r.record().Status)
	r.serves()
}

func TestKillGivesTheWorkerItsStopTimeout(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.OnAbort, s.StopTimeout = Kill, 100*time.Millisecond })
	client, call := r.occupy()
	client.Close()
	call.expectEnd("")
	assert.GreaterOrEqual(t, r.record().Service, 100*time.Millisecond)
}

func TestWaiterThatLeavesReachesNoWorker(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"GET":                 get,
		"POST":                post(1) + "a",
		"POST not yet read":   post(2<<20) + strings.Repeat("a", 40<<10),
		"another sent behind": get + get,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			_, busy := r.occupy()
			client := r.send(text)
			r.untilQueued(1)
			client.Close()
			assert.Equal(t, StatusClientLeft, r.record().Status)
			busy.reply(okay)
			r.serves()
		})
	}
}

func TestDeadlineCoversTheQueue(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.occupy()
	r.send(request("GET /", "Weir-Deadline: 20ms")).refused(504, DeadlineExceeded)
	r.send(request("GET /", "grpc-timeout: 0n")).refused(504, DeadlineExceeded)
}

func TestDeadlineCutsAStreamButNotATunnel(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.Deadline, s.Timeout, s.pool.Concurrency = time.Second, time.Second, 2 })
	tunnel, far := r.openTunnel()
	client, call := r.occupy()
	call.write(streaming)
	client.expectEnd(streaming)
	call.expectEnd("")
	tunnel.write("still open")
	far.expect("still open")
}

func TestCutUploadHoldsItsSlotUntilTheWorkerNotices(t *testing.T) {
	t.Parallel()
	r := start(t)
	half := pattern(1 << 20)
	client, call := r.send(post(2<<20)), r.next()
	go func() {
		client.write(half)
		client.Close()
	}()
	call.expect(half)
	call.expectEnd("")
	waiter := r.send(get)
	r.stillWaits()
	call.Close()
	r.next().reply(okay)
	waiter.expect(okay)
	assert.Zero(t, r.log.count("failed"))
}

func TestClientThatLeavesASilentStreamEndsIt(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.occupy()
	call.write(streaming)
	client.expect(streaming)
	client.Close()
	call.expectEnd("")
	r.serves()
}

func TestSilentStreamTakesNoRoomUnderALearnedLimitUntilItIsBusyAgain(t *testing.T) {
	t.Parallel()
	r := start(t)
	_, call := r.occupy()
	call.write(streaming)
	r.until(func(s limiter.Stats) bool { return s.Leases == 1 && s.Busy == 0 })
	r.until(func(s limiter.Stats) bool {
		call.write("1\r\na\r\n")
		return s.Busy == 1
	})
}

func TestSlowUploadWaitsWithoutASlotAndIsThenRefused(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.ClientTimeout = 300 * time.Millisecond })
	slow := r.send(post(100) + "a")
	r.serves()
	slow.refused(408, ClientTimeout)

	large, call := r.send(post(2<<20)+"a"), r.next()
	large.refused(408, ClientTimeout)
	call.expectEnd("a")
}

func TestSlowReaderOfABufferedAnswerHoldsNoSlot(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.Buffer = 16 << 20 }) // more than the kernel's buffers hide
	body := pattern(16 << 20)
	slow, call := r.occupy()
	call.reply(answerOf(len(body)) + body)
	r.serves()
	slow.expect(answerOf(len(body)) + body)
}

func TestClientThatNeverReadsIsCutAndTheNextIsServed(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.ClientTimeout = 200 * time.Millisecond })
	deaf, call := r.occupy()
	call.write("HTTP/1.0 200 OK\r\n\r\n")
	for piece, err := make([]byte, 64<<10), error(nil); err == nil; {
		_, err = call.Write(piece)
	}
	r.serves()
	_, err := io.Copy(io.Discard, deaf.in)
	assert.Error(t, err)
}

func TestReleaseFreesTheSlotEarly(t *testing.T) {
	t.Parallel()
	for release, said := range map[Release]string{ReleaseHeaders: streaming, ReleaseBefore: ""} {
		r := start(t, func(s *settings) { s.Release = release })
		client, call := r.occupy()
		second := r.send(get)
		if release == ReleaseHeaders {
			r.stillWaits()
		}
		call.write(said)
		r.next().reply(okay)
		second.expect(okay)
		call.write(streaming[len(said):] + "0\r\n\r\n")
		client.expect(streaming + "0\r\n\r\n")
	}
}

func TestBypassSkipsAFullQueueUnderItsOwnCap(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.Bypass, s.pool.Limiter.MaxQueue = []string{"/health"}, limiter.NoQueue })
	r.occupy()
	r.send(request("GET /health/")).refused(503, QueueFull)
	var probe *wire
	var call *call
	for range maxBypassed {
		probe, call = r.send(request("GET /health?deep")), r.next()
	}
	r.send(request("GET /health")).refused(503, QueueFull)
	call.reply(okay)
	probe.expect(okay)
	probe.write(request("GET /health"))
	r.next()
}

func TestSmallBodyIsReadAheadThoughTheBudgetIsSpent(t *testing.T) {
	t.Parallel()
	r := start(t, func(s *settings) { s.pool.Limiter.MaxQueue = limiter.NoQueue })
	r.server.budget.lent.Add(bufferBudget)
	defer r.server.budget.lent.Add(-bufferBudget)
	r.occupy()
	assert.False(t, r.send(post(blockSize)+pattern(blockSize)).refused(503, QueueFull).closesSocket)
	assert.True(t, r.send(post(blockSize+1)).refused(503, QueueFull).closesSocket)
}
