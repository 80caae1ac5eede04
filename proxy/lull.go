package proxy

import (
	"sync"
	"time"
)

// longestGap is the longest pause in a stream that still counts as work. Tokens
// from a model come faster; events and heartbeats come slower.
const longestGap = 250 * time.Millisecond

// A lull marks a lease idle while its stream is silent, so that streams which
// cost the worker nothing take no room under a learned limit.
type lull struct {
	mu    sync.Mutex
	slot  lease // set while a wait is timed
	timer *time.Timer
	idle  bool
}

// begin starts a wait for the stream's next piece.
func (l *lull) begin(slot lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slot = slot
	if l.timer == nil {
		l.timer = time.AfterFunc(longestGap, l.expire)
	} else {
		l.timer.Reset(longestGap)
	}
}

func (l *lull) expire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = true
	l.slot.SetIdle(true)
}

// end ends the wait. An idle stream is busy again once a wait is short, or if it is to be regardless.
func (l *lull) end(regardless bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if short := l.timer.Stop(); l.idle && (short || regardless) {
		l.idle = false
		l.slot.SetIdle(false)
	}
	l.slot = lease{}
}
