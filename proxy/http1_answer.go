package proxy

import "github.com/weir/weir/internal/http1"

// answerWriter is the part of a relay that writes the answer.
type answerWriter struct {
	staged  []byte
	length  int64 // of the body as the client gets it
	closing bool  // the connection ends with this answer
	outbox  *outbox
	pace    pace
}

func (r *relay) head(answer *http1.Head) {
	request := &r.x.request
	interim := answer.Status < 200
	if interim && request.HTTP10 {
		return
	}
	framing := http1.Framing{Length: answer.Length}
	bodiless := answer.Bodiless(request)
	switch {
	case interim, answer.Length < 0 && request.HTTP10:
		framing.Length = http1.UntilClose
	case answer.Length < 0 && !bodiless: // in chunks, so that a cut would show
		framing.Length = http1.Chunked
	}
	if r.length = framing.Length; bodiless {
		r.length = 0
	}

	dst := answer.AppendStatusLine(r.staged)
	for _, f := range answer.Fields() {
		switch {
		case f.Name == http1.ContentLength, f.Name == http1.TransferEncoding:
			dst = framing.Append(dst, answer, f)
		case !f.Name.IsHopByHop(), f.Name == http1.Upgrade && (answer.Status == 101 || answer.Status == 426):
			dst = answer.AppendField(dst, f)
		}
	}
	r.staged = append(r.appendConnection(framing.Finish(dst), answer), http1.CRLF...)
}

// appendConnection decides what becomes of the connection after this answer, and says so.
func (r *relay) appendConnection(dst []byte, answer *http1.Head) []byte {
	if answer.Status == 101 {
		r.closing = true
		return append(dst, "Connection: Upgrade\r\n"...)
	}
	if answer.Status < 200 {
		return dst
	}
	if answer.Status == 426 && answer.Has(http1.Upgrade) {
		dst = append(dst, "Connection: Upgrade\r\n"...)
	}
	x := &r.x
	r.closing = x.request.Close || r.length == http1.UntilClose || !r.drained.Load() ||
		x.cause() != nil || x.server.draining.Load() || r.conn.evicted.Load() || r.conn.verdict != nil
	switch {
	case r.closing:
		return append(dst, "Connection: close\r\n"...)
	case x.request.HTTP10:
		return append(dst, "Connection: keep-alive\r\n"...)
	}
	return dst
}

func (r *relay) content(p []byte) {
	if r.length != 0 {
		r.staged = http1.AppendContent(r.x.server.budget.grow(r.staged, len(p)), r.length, p)
	}
}

func (r *relay) end(trailer *http1.Head) { r.staged = http1.AppendEnd(r.staged, r.length, trailer) }

func (r *relay) flush() { r.queue(r.trySend(false)) }

func (r *relay) deliver() {
	r.queue(r.trySend(r.closing && r.x.over))
	r.outbox.wait()
}

// queue leaves p to be written in the background.
func (r *relay) queue(p []byte) {
	if len(p) > 0 {
		if r.outbox == nil {
			r.outbox = newOutbox(&r.x.server.budget, r.x.server.opts.Buffer, r.write)
		}
		r.outbox.push(p)
		r.staged = r.x.server.budget.shrink(r.staged) // the wait may be long
		r.outbox.keepsUp()
	}
}

// trySend writes what is staged if that needs no waiting, and returns what does.
// Last says that the connection is closed next.
func (r *relay) trySend(last bool) []byte {
	rest := r.staged
	r.staged = r.staged[:0]
	if len(rest) == 0 || !r.outbox.empty() {
		return rest
	}
	var err error
	if last {
		rest, err = r.conn.sock.TryWriteLast(rest)
	} else {
		rest, err = r.conn.sock.TryWrite(rest)
	}
	if err != nil {
		r.x.stop(errGone)
		return nil
	}
	return rest
}

func (r *relay) write(p []byte) bool {
	ok := r.conn.write(p, &r.pace, r.x.brokenOff)
	if !ok {
		r.x.stop(errGone)
	}
	return ok
}

func (r *relay) cut() {
	r.trySend(false)
	r.closing = true
	r.x.stop(errGone)
	r.outbox.wait()
	if r.length == http1.UntilClose { // to close would be to end it properly
		r.conn.sock.Break()
	}
}
