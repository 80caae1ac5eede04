package proxy

import (
	"cmp"
	"math"
	"sync"
	"syscall"
	"time"
)

const (
	// maxOverflow is how many connections past the limit are open for a moment: those
	// that are being refused, and those that have been asked to make room.
	maxOverflow = 64
	// sample is how many idle connections are compared to find the longest idle.
	sample = 16
	// searchPause spares a flood the cost of searching in vain again and again.
	searchPause = 10 * time.Millisecond
)

// A crowd counts what holds memory and descriptors on clients' behalf:
// connections, and HTTP/2 streams.
type crowd struct {
	limit    int
	overflow int
	// scarce is the descriptor from which the crowd is full whatever its size, so
	// that some are left for the admin port. A new one has the lowest free number.
	scarce int

	mu       sync.Mutex
	size     int
	leaving  int // those among them that have been asked to make room
	conns    map[*conn]struct{}
	searched time.Time // when no idle connection was found
}

// init takes a limit of zero for none.
func (w *crowd) init(limit int) {
	most := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &most) // it fails only for an unknown resource
	descriptors := int(min(most.Cur, math.MaxInt32))
	w.limit, w.overflow = cmp.Or(limit, math.MaxInt32), min(maxOverflow, descriptors/8)
	w.scarce, w.conns = descriptors-2*w.overflow, map[*conn]struct{}{}
}

// A welcome is what a crowd says to a newcomer.
type welcome uint8

const (
	welcomed  welcome = iota
	tolerated         // counted, but only for as long as it takes to refuse it
	early             // not counted, but room is being made
	shutOut           // not counted
)

// enter counts a connection, or for nil a stream. At the limit, an idle connection makes room.
func (w *crowd) enter(c *conn) welcome {
	w.mu.Lock()
	defer w.mu.Unlock()
	excess := w.size - w.limit
	if c != nil {
		excess = max(excess, c.raw.Descriptor()-w.scarce)
	}
	verdict := welcomed
	switch {
	case excess < 0:
	case c == nil && excess >= w.overflow: // a stream takes no descriptor, and its refusal no time
		verdict = tolerated
	case excess >= w.overflow && w.leaving > 0:
		return early
	case excess >= w.overflow:
		return shutOut
	case !w.evict():
		verdict = tolerated
	}
	w.size++
	if c != nil {
		w.conns[c] = struct{}{}
	}
	return verdict
}

func (w *crowd) leave(c *conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size--
	delete(w.conns, c)
	if c != nil && c.evicted.Load() {
		w.leaving--
	}
}

// evict asks a connection that has no request to close, and reports whether there was one.
func (w *crowd) evict() bool {
	now := time.Now()
	if now.Sub(w.searched) < searchPause {
		return false
	}
	var longest *conn
	earliest, found := now.UnixNano(), 0
	for c := range w.conns { // in random order
		if since := c.idleSince.Load(); since != 0 && since < now.UnixNano() && !c.evicted.Load() {
			if since < earliest {
				longest, earliest = c, since
			}
			if found++; found == sample {
				break
			}
		}
	}
	if longest == nil {
		w.searched = now
		return false
	}
	w.leaving++
	longest.evicted.Store(true)
	longest.wake()
	return true
}

func (w *crowd) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range w.conns {
		c.wake()
	}
}

func (w *crowd) empty() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.size == 0
}
