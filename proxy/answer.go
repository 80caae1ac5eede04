package proxy

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/limiter"
)

var errUnaskedUpgrade = errors.New("101 Switching Protocols to a protocol that the request did not ask for")

// relayAnswer passes on the answer whose head has been read. It leaves the last
// piece staged, so that the slot is free before the client is waited for.
func (t *trip) relayAnswer() error {
	a := &t.answer
	if cause := t.brokenOff(); cause != nil {
		t.carryOn(cause)
		t.result.Outcome = outcomeOf(a.Status) // the work was done, if for nobody
		return cause
	}
	if a.Status == 101 {
		return t.openTunnel()
	}
	length, stray := a.Length, false
	if a.Bodiless(&t.request) {
		// Some servers send the body that they declare even so, and it could come
		// late enough to be taken for the next answer.
		length, stray = 0, a.Length != 0 && (a.Length != http1.UntilClose || a.Status != 204 && a.Status != 304)
	}
	t.answerBody.Reset(http1.Answer, length)
	t.record.Status = a.Status
	t.client.head(a)
	if err := t.relayBody(); err != nil {
		return err
	}
	t.client.end(&t.answerBody.Trailer)
	t.result.Outcome = outcomeOf(a.Status)

	lasts := !a.Close && length != http1.UntilClose
	if t.upload.running() && t.request.Length > 0 && lasts && a.Status < 300 { // it has accepted what it is still reading
		t.client.flush()
		t.upload.finish()
	}
	t.reusable = lasts && !stray && t.conn.Buffered() == 0
	return nil
}

func outcomeOf(status int) limiter.Outcome {
	if status >= 500 {
		return limiter.Failed
	}
	return limiter.Succeeded
}

func (t *trip) relayBody() error {
	body := &t.answerBody
	for streaming, halfClosed := false, false; !body.Done(); {
		if !streaming && t.conn.Buffered() == 0 {
			// A client whose input ended before it saw anything may be waiting to
			// read. One whose input ends from here on has left.
			streaming, halfClosed = true, !t.client.present()
			if t.answer.Length < 0 {
				t.slot.SetFlowing()
			}
			if t.upload == nil {
				t.body.ahead.free(&t.server.budget)
			}
		}
		p, err := t.nextPiece()
		if cause := t.cause(); cause != nil && streaming && (!halfClosed || !errors.Is(cause, errEnded)) {
			return cause
		}
		switch {
		case err == nil:
		case errors.Is(err, sock.ErrWoken), errors.Is(err, io.EOF) && body.Closed():
			continue
		default:
			t.slot.Value.Survived() // so that a dying worker gets no more
			return t.fail(WorkerFailed, err)
		}
		n, content, err := body.Feed(p)
		t.client.content(content)
		t.conn.Discard(n)
		if err != nil {
			return t.fail(WorkerFailed, err)
		}
	}
	return nil
}

// nextPiece returns more of the answer. Before it waits for any, it sends the
// client all there is so far.
func (t *trip) nextPiece() ([]byte, error) {
	if t.conn.Buffered() == 0 {
		t.lull.begin(t.slot, clientGap)
		defer t.lull.end(false)
		if !t.upload.running() {
			t.client.watch()
		}
		start := time.Now()
		t.client.flush()
		t.result.Paused += time.Since(start)
		t.lull.begin(t.slot, longestGap)
		t.client.passDown(t.conn, &t.answerBody)
	}
	return t.conn.Peek(time.Time{})
}

func (t *trip) switchesAsAsked() bool {
	for protocol := range t.answer.Elements(http1.Upgrade) {
		for asked := range t.request.Elements(http1.Upgrade) {
			if bytes.EqualFold(protocol, asked) {
				return true
			}
		}
	}
	return false
}

func (t *trip) openTunnel() error {
	far, isSocket := t.conn.(sock.Stream)
	if !isSocket || !t.upgrades() || !t.switchesAsAsked() {
		return t.fail(WorkerFailed, errUnaskedUpgrade)
	}
	if t.upload != nil {
		t.upload.finish()
	}
	t.stopDeadline()
	t.slot.SetIdle(true)
	t.record.Status, t.result.Outcome = 101, limiter.Succeeded
	t.client.head(&t.answer)
	t.client.tunnel(far)
	return nil
}
