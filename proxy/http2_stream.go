package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/internal/worker"
)

const errShortBody http1.Error = "the body's length differs from Content-Length"

// A stream is the client of an exchange over HTTP/2. The exchange has a goroutine
// beside the handler's, since the handler must return for the stream to end, and
// a slot may be held for longer than that.
type stream struct {
	x        exchange
	text     []byte // the request's head, as HTTP/1.1
	trailers http1.Head
	staged   []byte
	guard    *time.Timer // interrupts a write that takes too long
	outcome  chan bool   // tells the handler whether the answer is whole
	streamState
}

// streamState is the part of a stream that starts from zero for each request.
type streamState struct {
	link     *link
	verdict  error               // if set, what the request is refused with
	w        http.ResponseWriter // out of bounds once the handler has its outcome
	r        *http.Request
	received int64
	woken    atomic.Bool
	answerState
}

// serveStream is the handler of the link's streams.
func (l *link) serveStream(w http.ResponseWriter, r *http.Request) {
	server, verdict, opened := l.conn.server, l.conn.verdict, time.Now()
	if !l.meant(r.Context()) {
		l.noteReset(opened)
		return
	}
	if server.crowd.enter(nil) != welcomed {
		verdict = TooManyConnections
	}
	s, ok := server.streams.Get().(*stream)
	if !ok {
		s = &stream{outcome: make(chan bool)}
		s.x.init(server, s)
	}
	s.streamState = streamState{link: l, verdict: verdict, w: w, r: r}
	server.crew.run(s)
	if !s.await(r.Context(), opened) {
		panic(http.ErrAbortHandler) // net/http's way to RST_STREAM
	}
}

// await watches the client until the outcome is known.
func (s *stream) await(client context.Context, opened time.Time) (whole bool) {
	select {
	case whole = <-s.outcome:
		return whole
	case <-client.Done():
		s.link.noteReset(opened)
		s.x.stop(errGone)
		return <-s.outcome
	}
}

func (s *stream) serve() {
	x, server := &s.x, s.x.server
	defer server.crowd.leave(nil)
	x.begin(&s.link.conn.peer)
	s.pace.window = server.opts.ClientTimeout
	x.grpc = isGRPC(s.r.Header.Get("Content-Type"))
	s.text = appendRequest(s.text[:0], s.r)
	_, _, err := x.feedHead(s.text)
	if err = cmp.Or(s.verdict, err); err == nil {
		err = x.serve()
	}
	if x.finish(err) {
		x.trim()
		s.text, s.staged = server.budget.shrink(s.text), server.budget.shrink(s.staged)
		s.streamState = streamState{}
		server.streams.Put(s)
	}
}

func isGRPC(contentType string) bool {
	rest, ok := strings.CutPrefix(contentType, "application/grpc")
	return ok && (rest == "" || rest[0] == '+' || rest[0] == ';')
}

// appendRequest writes r's head as HTTP/1.1, so that one parser judges every request.
func appendRequest(dst []byte, r *http.Request) []byte {
	dst = appendAll(dst, r.Method, " ", r.RequestURI, " HTTP/1.1\r\nHost: ", r.Host, http1.CRLF)
	dst = http1.AppendAnnouncement(http1.AppendHeader(dst, r.Header), r.Trailer)
	for _, length := range r.Header["Content-Length"] {
		dst = appendAll(dst, "Content-Length: ", length, http1.CRLF)
	}
	if r.ContentLength < 0 {
		dst = append(dst, "Transfer-Encoding: chunked\r\n"...)
	}
	return append(dst, http1.CRLF...)
}

// read can be interrupted only for good. That is enough: it is woken only when
// the rest of the body is not wanted, and its deadline is final, but for that of
// reading ahead in a body of unknown length, which it declines.
func (s *stream) read(dst []byte, by time.Time) ([]byte, error) {
	length := s.x.request.Length
	if !by.IsZero() {
		if length == http1.Chunked {
			return dst, sock.ErrTimeout
		}
		body := s.r.Body
		defer time.AfterFunc(time.Until(by), func() { body.Close() }).Stop()
	}
	dst = slices.Grow(dst, smallBuffer/2+1) // so that a full read earns a large buffer
	n, err := s.r.Body.Read(dst[len(dst):cap(dst)])
	dst, s.received = dst[:len(dst)+n], s.received+int64(n)
	switch ended := errors.Is(err, io.EOF); {
	case s.received == length:
		return dst, io.EOF
	case err == nil:
		return dst, nil
	case ended && length == http1.Chunked:
		return dst, cmp.Or(s.trailers.ReadTrailer(s.r.Trailer), io.EOF)
	case ended:
		return dst, errShortBody
	case s.woken.Load():
		return dst, sock.ErrWoken
	case !by.IsZero() && !time.Now().Before(by):
		return dst, sock.ErrTimeout
	}
	return dst, errGone
}

func (s *stream) trailer() *http1.Head { return &s.trailers }

func (s *stream) present() bool { return s.r.Context().Err() == nil }

// The handler watches all the time.
func (*stream) watch()   {}
func (*stream) unwatch() {}

func (s *stream) wake() {
	s.woken.Store(true)
	s.r.Body.Close()
	if s.x.stopped() {
		s.interruptWrite()
	}
}

// A stream has no socket of its own, and HTTP/2 has no Upgrade.
func (*stream) passUp(worker.Conn) (int64, []byte) { return 0, nil }
func (*stream) passDown(worker.Conn, *http1.Body)  {}
func (*stream) tunnel(sock.Stream)                 {}
