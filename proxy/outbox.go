package proxy

import (
	"runtime"
	"sync"
)

// An outbox writes to a slow client in the background, so that the worker's
// answer can be read, and its slot freed, at the worker's own speed.
type outbox struct {
	budget *budget
	limit  int64
	write  func([]byte) bool // waits for the client, and reports whether to go on

	mu      sync.Mutex
	shrunk  sync.Cond
	queued  spool
	size    int64 // queued, or being written
	writing bool
	failed  bool
}

func newOutbox(b *budget, limit int64, write func([]byte) bool) *outbox {
	o := &outbox{budget: b, limit: limit, write: write}
	o.shrunk.L = &o.mu
	return o
}

// empty reports whether all that was pushed has been written. A nil outbox is empty.
func (o *outbox) empty() bool {
	if o == nil {
		return true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.writing && !o.failed
}

// push takes a copy of p. The caller then waits for keepsUp before it pushes more.
func (o *outbox) push(p []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed {
		return
	}
	o.queued.write(o.budget, p)
	o.size += int64(len(p))
	if !o.writing {
		o.writing = true
		go o.drain()
	}
}

// keepsUp waits until there is room, and reports whether the client is still being written to.
func (o *outbox) keepsUp() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing && (o.size > o.limit || o.budget.spent()) {
		o.shrunk.Wait()
	}
	return !o.failed
}

// wait returns when nothing is left to write, and reports whether all went.
func (o *outbox) wait() bool {
	if o == nil {
		return true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing {
		o.shrunk.Wait()
	}
	return !o.failed
}

func (o *outbox) drain() {
	runtime.Gosched() // whoever else has something to push then shares the write
	var taken spool
	ok := true
	for o.swap(&taken, ok) {
		for _, b := range taken.blocks {
			ok = ok && o.write(b.data)
		}
	}
}

// swap trades a spool that has been written for the one that has queued
// meanwhile, and reports whether there is anything in that.
func (o *outbox) swap(taken *spool, ok bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.size -= int64(taken.size)
	taken.free(o.budget)
	*taken, o.queued = o.queued, *taken
	o.failed, o.writing = !ok, taken.size > 0
	o.shrunk.Broadcast()
	return o.writing
}
