package proxy

import (
	"sync"
	"time"
)

const (
	// longestGap is the longest pause in a stream that still counts as work. Tokens
	// from a model come faster; events and heartbeats come slower.
	longestGap = 250 * time.Millisecond
	// clientGap is the same for a wait that is plainly the client's doing: for it
	// to send a body of declared length, or to take an answer.
	clientGap = 10 * time.Millisecond
)

// A lull marks a lease idle while its stream is silent, so that streams which
// cost the worker nothing take no room under a learned limit.
type lull struct {
	mu    sync.Mutex
	slot  lease // set while a wait is timed
	timer *time.Timer
	idle  bool
}

// begin starts a wait for the stream's next piece, or starts it anew.
func (l *lull) begin(slot lease, gap time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slot = slot
	if l.timer == nil {
		l.timer = time.AfterFunc(gap, l.expire)
	} else {
		l.timer.Reset(gap)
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
