package proxy

import (
	"context"
	"time"

	"github.com/weir/weir/internal/pause"
)

// A client can open and reset streams far faster than it could have them answered,
// and each that got a slot before its reset was seen would cost a worker a request.
const (
	// haste is the time within which a reset is held against its connection.
	haste = 50 * time.Millisecond
	// resetRate is how many of those a connection may have in a second.
	resetRate = 1000
	// suspectAfter of them in a burst, new streams wait to see whether they are meant.
	suspectAfter = 10
)

// meant reports whether a new stream is worth serving.
func (l *link) meant(stream context.Context) bool {
	if l.resets.Tokens() < resetRate-suspectAfter {
		pause.For(stream, haste)
	}
	return stream.Err() == nil
}

// noteReset counts a stream that was opened at that time.
func (l *link) noteReset(opened time.Time) {
	if time.Since(opened) <= haste {
		l.resets.Reserve()
	}
}

// throttle reads nothing more from a connection until it is back within resetRate.
func (l *link) throttle() {
	if owed := -l.resets.Tokens(); owed > 0 {
		select {
		case <-l.closed:
		case <-time.After(time.Duration(owed) * time.Second / resetRate):
		}
	}
}
