package proxy

// A spool is bytes held in a budget's blocks. It never refuses a write: its user
// stops writing when the budget is spent.
type spool struct {
	blocks []*block
	size   int
}

func (s *spool) write(b *budget, p []byte) {
	for len(p) > 0 {
		room := s.room(b, len(p))
		n := copy(room[:cap(room)], p)
		s.extend(n)
		p = p[n:]
	}
}

// room returns the free end of the last block, as an empty slice with some
// capacity. If that takes a new block, n is a guess at what is to come.
func (s *spool) room(b *budget, n int) []byte {
	if len(s.blocks) == 0 || len(s.last().data) == cap(s.last().data) {
		size := max(s.size, n)
		if b.spent() { // each writer goes over by as little as it can
			size = min(n, batchSize)
		}
		s.blocks = append(s.blocks, b.lend(size))
	}
	return s.last().data[len(s.last().data):]
}

// extend takes in n bytes that were put in the room.
func (s *spool) extend(n int) {
	last := s.last()
	last.data, s.size = last.data[:len(last.data)+n], s.size+n
}

func (s *spool) last() *block { return s.blocks[len(s.blocks)-1] }

func (s *spool) free(b *budget) {
	for i, used := range s.blocks {
		b.takeBack(used)
		s.blocks[i] = nil
	}
	s.blocks, s.size = s.blocks[:0], 0
}
