package sock

import "sync"

// BufferSize is the most that one [Conn.Peek] returns.
const BufferSize = 32 << 10

var buffers = sync.Pool{New: func() any { return new([BufferSize]byte) }}

func newBuffer() *[BufferSize]byte {
	buffer, _ := buffers.Get().(*[BufferSize]byte)
	return buffer
}

// A window is the unconsumed part of a buffer, which it holds only while there is any.
type window struct {
	buffer *[BufferSize]byte
	data   []byte
}

func (w *window) discard(n int) {
	if w.data = w.data[n:]; len(w.data) == 0 && w.buffer != nil {
		buffers.Put(w.buffer)
		*w = window{}
	}
}
