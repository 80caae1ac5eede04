package cli

import (
	"io"
	"sync"
	"time"
)

const (
	// batchSize is the most that a pipe takes in one piece, so that the workers'
	// output never lands in the middle of a line.
	batchSize = 4 << 10
	// batchDelay is the longest that a line waits for others.
	batchDelay = 10 * time.Millisecond
)

// A batch gathers whole lines into fewer writes. One for each would add a fifth
// to the cost of the request that it tells of.
type batch struct {
	out io.Writer

	mu    sync.Mutex
	lines []byte
	due   bool // flush will be called
}

func (b *batch) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.lines)+len(line) > batchSize {
		b.send()
	}
	if b.lines = append(b.lines, line...); !b.due {
		b.due = true
		time.AfterFunc(batchDelay, b.flush)
	}
	return len(line), nil
}

func (b *batch) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.due = false
	b.send()
}

func (b *batch) send() {
	if len(b.lines) > 0 {
		_, _ = b.out.Write(b.lines) // there is nowhere to report a log's failure
		b.lines = b.lines[:0]
	}
}

// A prompt writer sends each line at once, after those that are waiting.
type prompt struct{ *batch }

func (p prompt) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send()
	return p.out.Write(line)
}
