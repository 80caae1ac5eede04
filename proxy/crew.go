package proxy

import (
	"sync"
	"sync/atomic"
)

// maxResting bounds the goroutines, and their grown stacks, that a burst leaves behind.
const maxResting = 256

// A chore is a connection or an HTTP/2 stream.
type chore interface{ serve() }

// A crew lends goroutines to connections for as long as they have something to
// do. An idle connection so holds none, and a busy one grows no stack anew.
type crew struct {
	work      chan chore
	resting   atomic.Int32
	dismissal sync.Once
}

// run has c served. It does not block.
func (w *crew) run(c chore) {
	select {
	case w.work <- c:
	default:
		go w.toil(c)
	}
}

func (w *crew) toil(c chore) {
	for c != nil {
		c.serve()
		c = nil
		if w.resting.Add(1) <= maxResting {
			c = <-w.work
		}
		w.resting.Add(-1)
	}
}

// dismiss ends the goroutines, once no connection is left.
func (w *crew) dismiss() { w.dismissal.Do(func() { close(w.work) }) }
