package proxy

import (
	"bytes"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/http1"
)

const (
	// bufferBudget is shared by all the bodies held for slow clients. Past it, bodies stream.
	bufferBudget = 64 << 20
	// headBudget is shared by the parts of requests' heads that are over smallBuffer.
	headBudget = 16 << 20

	// Blocks come in powers of two from blockSize, so that clients which send
	// little are charged little, and those which send much are served in large writes.
	blockSize  = 4 << 10
	blockSizes = 7

	// batchSize is the most of a body that is copied for one write.
	batchSize = 32 << 10
	// An exchange keeps buffers up to smallBuffer, and borrows larger ones.
	smallBuffer = 8 << 10
	largeBuffer = batchSize + smallBuffer
)

// A budget lends memory, and counts that which a client can make weir hold.
type budget struct {
	lent, heads atomic.Int64 // in bytes

	blocks     [blockSizes]sync.Pool
	large      sync.Pool
	largeHeads sync.Pool
}

func (b *budget) spent() bool { return b.lent.Load() >= bufferBudget }

// A block is a piece of a spool.
type block struct{ data []byte }

func classOf(size int) int { return min(bits.Len(uint(size-1)/blockSize), blockSizes-1) }

// lend returns an empty block for size bytes, or else the largest that there is.
func (b *budget) lend(size int) *block {
	lent, ok := b.blocks[classOf(size)].Get().(*block)
	if !ok {
		lent = &block{make([]byte, 0, blockSize<<classOf(size))}
	}
	b.lent.Add(int64(cap(lent.data)))
	return lent
}

func (b *budget) takeBack(lent *block) {
	lent.data = lent.data[:0]
	b.lent.Add(-int64(cap(lent.data)))
	b.blocks[classOf(cap(lent.data))].Put(lent)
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

// growHead makes room in one step for the part of p that is head, if that may be
// much. A large head that has come whole gets the memory of an earlier one. One
// that trickles in must not, so that it holds what it is charged.
func (b *budget) growHead(head *http1.Head, p []byte) {
	if len(p) <= blockSize {
		return
	}
	text, _, whole := bytes.Cut(p, []byte("\r\n\r\n"))
	if whole && len(text) > smallBuffer && head.Size() == 0 {
		if large, ok := b.largeHeads.Get().(*http1.Head); ok {
			*head = *large
			head.Reset(http1.Request)
		}
	}
	head.Grow(len(text))
}

// shrinkHead takes back a head that has grown large.
func (b *budget) shrinkHead(head *http1.Head) {
	if head.Footprint() > 2*smallBuffer {
		b.largeHeads.Put(new(*head))
		*head = http1.Head{}
	}
}
