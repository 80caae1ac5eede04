package proxy

import (
	"sync"
	"sync/atomic"
)

const (
	// bufferBudget is shared by all the bodies held for slow clients. Past it, bodies stream.
	bufferBudget = 64 << 20
	// blockSize is small, so that clients which send little are charged little.
	blockSize = 4 << 10
	// batchSize is the most of a spool that goes into one write.
	batchSize = 32 << 10

	// headBudget is shared by the parts of requests' heads that are over smallBuffer.
	headBudget = 32 << 20
	// An exchange keeps buffers up to smallBuffer, and borrows larger ones.
	smallBuffer = 8 << 10
	largeBuffer = batchSize + smallBuffer
)

type block [blockSize]byte

// A budget lends memory, and counts that which a client can make weir hold.
type budget struct {
	lent   atomic.Int64
	blocks sync.Pool
	heads  atomic.Int64
	large  sync.Pool
}

// grow returns buffer with room for about n more bytes.
func (b *budget) grow(buffer []byte, n int) []byte {
	if len(buffer)+n <= smallBuffer || cap(buffer) >= largeBuffer {
		return buffer
	}
	large, ok := b.large.Get().(*[largeBuffer]byte)
	if !ok {
		large = new([largeBuffer]byte)
	}
	return append(large[:0], buffer...)
}

// shrink takes back a buffer that has grown large.
func (b *budget) shrink(buffer []byte) []byte {
	if cap(buffer) == largeBuffer {
		b.large.Put((*[largeBuffer]byte)(buffer[:largeBuffer]))
	}
	if cap(buffer) > smallBuffer {
		return nil
	}
	return buffer[:0]
}

func (b *budget) spent() bool { return b.lent.Load()*blockSize >= bufferBudget }

// A spool is bytes held in a budget's blocks. It never refuses a write: its user
// stops writing when the budget is spent.
type spool struct {
	blocks []*block
	size   int
}

func (s *spool) write(b *budget, p []byte) {
	for len(p) > 0 {
		if s.size == len(s.blocks)*blockSize {
			next, ok := b.blocks.Get().(*block)
			if !ok {
				next = new(block)
			}
			b.lent.Add(1)
			s.blocks = append(s.blocks, next)
		}
		n := copy(s.blocks[s.size/blockSize][s.size%blockSize:], p)
		s.size, p = s.size+n, p[n:]
	}
}

// appendBatch appends up to batchSize bytes, from an offset that is a multiple of that.
func (s *spool) appendBatch(dst []byte, offset int) []byte {
	for at := offset; at < min(s.size, offset+batchSize); at += blockSize {
		dst = append(dst, s.blocks[at/blockSize][:min(blockSize, s.size-at)]...)
	}
	return dst
}

func (s *spool) free(b *budget) {
	if len(s.blocks) == 0 {
		return
	}
	for _, used := range s.blocks {
		b.blocks.Put(used)
	}
	b.lent.Add(-int64(len(s.blocks)))
	clear(s.blocks)
	s.blocks, s.size = s.blocks[:0], 0
}
