package proxy

import (
	"errors"
	"io"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

// chunkedGrace is how long a body of unknown length is read before admission.
// One that is sent in a go is then whole, or found malformed, before any worker
// sees it, while a conversation is not held up.
const chunkedGrace = 20 * time.Millisecond

// requestBody is the reading of a request's body.
type requestBody struct {
	ahead  spool // what was read before admission
	atHand bool  // that is all of it
	piece  []byte
	guess  int // at the size of the next piece
	pace   pace
}

// readAhead reads a small body, so that a slow client waits without a slot.
func (x *exchange) readAhead() error {
	b, s, length := &x.body, x.server, x.request.Length
	b.atHand, b.guess, b.pace = length == 0, 0, pace{window: s.opts.ClientTimeout}
	expects := x.request.Lists(http1.Expect, "100-continue")
	if b.atHand || length > s.opts.Buffer || length == http1.Chunked && expects {
		return nil
	}
	small := 0 < length && length <= blockSize // as a small head, it is the connection's due
	if expects && (small || !s.budget.spent()) {
		x.invite(mustParse(&x.trip.answer, []byte("HTTP/1.1 100 Continue\r\n\r\n")))
	}
	var by time.Time
	if length == http1.Chunked {
		by = x.arrived.Add(chunkedGrace)
	}
	defer x.tick()
	for int64(b.ahead.size) <= s.opts.Buffer && (small || !s.budget.spent()) {
		err := x.readMore(by)
		b.atHand = errors.Is(err, io.EOF)
		switch {
		case b.atHand, errors.Is(err, sock.ErrTimeout):
			return nil
		case errors.Is(err, sock.ErrWoken):
			err = x.cause()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readMore adds to what has been read ahead. Once a body of declared length has
// proved large, it goes straight into its blocks.
func (x *exchange) readMore(by time.Time) error {
	b, budget := &x.body, &x.server.budget
	if x.request.Length > 0 && b.ahead.size >= batchSize {
		if room := b.ahead.room(budget, b.ahead.size); cap(room) >= sock.BufferSize {
			piece, _, err := x.read(room, by)
			if len(piece) <= cap(room) {
				b.ahead.extend(len(piece))
			} else { // append has moved it
				b.ahead.write(budget, piece)
			}
			return err
		}
	}
	_, err := x.readPiece(by)
	b.ahead.write(budget, b.piece)
	return err
}

// trickles reports whether the last piece was too small to be worth holding a large buffer for the next.
func (x *exchange) trickles() bool { return x.body.guess < blockSize/8 }

// readPiece reads into x.body.piece.
func (x *exchange) readPiece(by time.Time) (waited time.Duration, err error) {
	b := &x.body
	if x.trickles() {
		b.piece = x.server.budget.shrink(b.piece)
	}
	b.piece, waited, err = x.read(x.server.budget.grow(b.piece[:0], b.guess), by)
	b.guess = 2 * len(b.piece)
	return waited, err
}

// read is the client's, into an empty dst, and says how long that took. A body of
// declared length must keep its pace; for a stream, by is the only bound.
func (x *exchange) read(dst []byte, by time.Time) (piece []byte, waited time.Duration, err error) {
	b, start := &x.body, time.Now()
	declared := x.request.Length > 0
	if declared {
		by = b.pace.by(start)
	}
	piece, err = x.client.read(dst, by)
	waited = time.Since(start)
	if declared && !errors.Is(err, io.EOF) && !b.pace.keptUp(waited, len(piece)) {
		err = ClientTimeout
	}
	return piece, waited, err
}

// invite sends a 100 Continue, unless the client has had one or asked for none.
func (x *exchange) invite(head *http1.Head) {
	if !x.invited && x.request.Has(http1.Expect) {
		x.invited = true
		x.client.head(head)
		x.client.flush()
	}
}
