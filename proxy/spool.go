package proxy

// A spool is bytes held in a budget's blocks. It never refuses a write: its user
// stops writing when the budget is spent.
type spool struct {
	blocks []*block
	size   int
}

func (s *spool) write(b *budget, p []byte) {
	for len(p) > 0 {
		if len(s.blocks) == 0 || s.last().room() == 0 {
			s.blocks = append(s.blocks, b.lend(max(s.size, len(p))))
		}
		last := s.last()
		n := min(len(p), last.room())
		last.data = append(last.data, p[:n]...)
		s.size, p = s.size+n, p[n:]
	}
}

func (s *spool) last() *block { return s.blocks[len(s.blocks)-1] }

func (b *block) room() int { return cap(b.data) - len(b.data) }

func (s *spool) free(b *budget) {
	for i, used := range s.blocks {
		b.takeBack(used)
		s.blocks[i] = nil
	}
	s.blocks, s.size = s.blocks[:0], 0
}
