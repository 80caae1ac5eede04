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
	batchSize = 64 << 10
)

type block [blockSize]byte

// A budget lends blocks, and counts them.
type budget struct {
	lent   atomic.Int64
	blocks sync.Pool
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
