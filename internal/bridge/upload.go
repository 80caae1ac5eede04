package bridge

import (
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/weir/weir/internal/http1"
)

// maxKept covers what HTTP/2 lets a client send before it has heard from the
// server, and the piece that was read after that.
const maxKept = 128 << 10

var errTooLate = errors.New("too much of the body has been sent to send it again")

// An upload is the body that is written to a Conn. It keeps its beginning, so that
// a request which the target turned away unread can be made again.
type upload struct {
	conn    *Conn
	length  int64
	trailer http.Header // nil unless it is chunked
	kept    [][]byte    // nil once size is over maxKept
	size    int
}

// A reading is one pass over an upload's content.
type reading struct {
	*upload
	next         int // in kept
	framing      http1.Body
	raw, content []byte

	closing sync.Once
	closed  chan struct{}
}

func (u *upload) open() io.ReadCloser {
	r := &reading{upload: u, closed: make(chan struct{})}
	r.framing.Reset(http1.Request, u.length)
	return r
}

// reopen is the request's GetBody. The last reading must have ended.
func (u *upload) reopen() (io.ReadCloser, error) {
	if u.kept == nil {
		return nil, errTooLate
	}
	clear(u.trailer)
	return u.open(), nil
}

func (r *reading) Read(p []byte) (n int, err error) {
	for len(r.content) == 0 && !r.framing.Done() && err == nil {
		if len(r.raw) == 0 {
			r.raw, err = r.receive()
			continue
		}
		n, r.content, err = r.framing.Feed(r.raw)
		if r.raw = r.raw[n:]; r.framing.Done() && r.trailer != nil {
			r.framing.Trailer.CopyTo(r.trailer, "")
		}
	}
	n = copy(p, r.content)
	if r.content = r.content[n:]; len(r.content) == 0 && r.framing.Done() {
		err = io.EOF
	}
	return n, err
}

func (r *reading) receive() ([]byte, error) {
	if r.next++; r.next <= len(r.kept) {
		return r.kept[r.next-1], nil
	}
	p, err := r.conn.receive(r.closed)
	if r.size += len(p); r.size > maxKept {
		r.kept = nil
	} else if err == nil {
		r.kept = append(r.kept, p)
	}
	return p, err
}

// Close ends a Read that waits. net/http reports no failure until it has.
func (r *reading) Close() error {
	r.closing.Do(func() { close(r.closed) })
	return nil
}
