package proxy

import (
	"bufio"
	"io"

	"github.com/weir/weir/internal/http1"
)

// appendStoredFields appends h's end-to-end fields, less those to skip, for a body of that length.
func appendStoredFields(dst []byte, h *http1.Head, length int64, skip func(http1.Field) bool) []byte {
	framing := http1.Framing{Length: length}
	for _, f := range h.Fields() {
		switch {
		case f.Name == http1.ContentLength, f.Name == http1.TransferEncoding:
			dst = framing.Append(dst, h, f)
		case !f.Name.IsHopByHop() && !skip(f):
			dst = h.AppendField(dst, f)
		}
	}
	return framing.Finish(dst)
}

// A storedMessage is the reading of a job's request or answer.
type storedMessage struct {
	in   *bufio.Reader
	body http1.Body
}

func (m *storedMessage) readHead(feed func([]byte) (int, bool, error)) (err error) {
	for done := false; !done && err == nil; {
		err = m.step(func(p []byte) (n int, err error) {
			n, done, err = feed(p)
			return n, err
		})
	}
	return err
}

// read appends the next piece of the body, and returns io.EOF with the last.
func (m *storedMessage) read(dst []byte) (_ []byte, err error) {
	for enough := len(dst) + batchSize; err == nil && len(dst) < enough && !m.body.Done(); {
		err = m.step(func(p []byte) (int, error) {
			n, content, err := m.body.Feed(p)
			dst = append(dst, content...)
			return n, err
		})
	}
	if m.body.Done() {
		err = io.EOF
	}
	return dst, err
}

// step offers the next bytes to take, which says how many it took.
func (m *storedMessage) step(take func([]byte) (int, error)) error {
	if _, err := m.in.Peek(1); err == io.EOF {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	p, _ := m.in.Peek(m.in.Buffered()) // neither call can fail within the buffer
	n, err := take(p)
	_, _ = m.in.Discard(n)
	return err
}
