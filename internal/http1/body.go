package http1

import "bytes"

// maxChunkLine bounds a chunk's size and extensions.
const maxChunkLine = 4 << 10

type bodyState uint8

const (
	complete bodyState = iota
	inData
	afterData // expects the empty line that closes a chunk
	atSize
	inTrailer
)

// A Body takes the framing off a message's body. The zero Body is empty and done.
type Body struct {
	// Trailer has the fields that followed the last chunk, once the body is done.
	Trailer Head

	state  bodyState
	length int64 // as given to Reset
	left   int64 // of the body or the chunk
	line   []byte
}

// Reset readies b for a body of that length, which follows a head of that part.
func (b *Body) Reset(part Part, length int64) {
	b.Trailer.Reset(part + requestTrailer)
	b.length, b.left, b.line = length, length, b.line[:0]
	switch length {
	case 0:
		b.state = complete
	case Chunked:
		b.state = atSize
	default:
		b.state = inData
	}
}

// Done reports whether the body has been read to its end.
func (b *Body) Done() bool { return b.state == complete }

// Left returns how much content comes before any more framing, or the end of a body that declares one.
func (b *Body) Left() int64 {
	if b.state != inData {
		return 0
	}
	return max(b.left, 0)
}

// Skip notes that n bytes, fewer than Left, have been read by other means.
func (b *Body) Skip(n int64) { b.left -= n }

// Closed tells b that its connection has ended cleanly, and reports whether the body is whole.
func (b *Body) Closed() bool {
	if b.length == UntilClose {
		b.state = complete
	}
	return b.Done()
}

// Feed takes one step through p. It returns how much of p it took, and the part
// of that, if any, which is content.
func (b *Body) Feed(p []byte) (n int, content []byte, err error) {
	switch b.state {
	case inData:
		content = b.feedData(p)
		n = len(content)
	case atSize, afterData:
		n, err = b.feedLine(p)
	case inTrailer:
		var done bool
		if n, done, err = b.Trailer.Feed(p); done {
			b.state = complete
		}
	case complete:
	}
	return n, content, err
}

func (b *Body) feedData(p []byte) []byte {
	if b.length == UntilClose {
		return p
	}
	p = p[:min(int64(len(p)), b.left)]
	if b.left -= int64(len(p)); b.left == 0 {
		b.state = complete
		if b.length == Chunked {
			b.state = afterData
		}
	}
	return p
}

func (b *Body) feedLine(p []byte) (int, error) {
	piece, whole := p, false
	if i := bytes.IndexByte(p, '\n'); i >= 0 {
		piece, whole = p[:i+1], true
	}
	limit := maxChunkLine
	if b.state == afterData {
		limit = len("\r\n")
	}
	if len(b.line)+len(piece) > limit {
		return 0, errChunk
	}
	if b.line = append(b.line, piece...); !whole {
		return len(piece), nil
	}
	line, ok := bytes.CutSuffix(b.line[:len(b.line)-1], []byte("\r"))
	ok, b.line = ok || b.Trailer.part.lenient(), b.line[:0]
	if b.state == afterData {
		b.state, ok = atSize, ok && len(line) == 0
	} else {
		ok = ok && b.readSize(line)
	}
	if !ok {
		return 0, errChunk
	}
	return len(piece), nil
}

// readSize drops a chunk's extensions, which concern one connection only.
func (b *Body) readSize(line []byte) (ok bool) {
	size, extensions, extended := bytes.Cut(line, []byte(";"))
	if extended || b.Trailer.part.lenient() {
		size = bytes.TrimRight(size, " \t")
	}
	b.left, ok = ParseNumber(size, 16)
	b.state = inData
	if b.left == 0 {
		b.state = inTrailer
	}
	return ok && indexControl(extensions) == len(extensions)
}
