package proxy

import "time"

// minRate is the bytes a second that a client must move while weir waits for it.
const minRate = 1 << 10

// A pace judges a client's speed over the time that weir spends waiting for it,
// and no other, so that a slow worker is never held against it.
type pace struct {
	window time.Duration // zero allows any speed
	waited time.Duration // since the client last moved a window's worth
	moved  int
}

// by returns the deadline for a wait that begins at start.
func (p *pace) by(start time.Time) time.Time {
	if p.window == 0 {
		return time.Time{}
	}
	return start.Add(p.window - p.waited)
}

// keptUp records a wait in which n bytes moved, and reports whether the client is still fast enough.
func (p *pace) keptUp(waited time.Duration, n int) bool {
	p.waited, p.moved = p.waited+waited, p.moved+n
	if float64(p.moved) >= minRate*p.window.Seconds() {
		p.waited, p.moved = 0, 0
	}
	return p.window == 0 || p.waited < p.window
}
