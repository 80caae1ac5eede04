package proxy

import (
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/internal/worker"
)

// A client is one request's sender, as an exchange sees it in any protocol.
type client interface {
	// read appends the next piece of the request's body, and returns io.EOF with
	// the last. Otherwise it fails as sock.Conn.Peek does, with errEnded for a
	// body that is cut, or with an http1.Error. It may be called beside the
	// methods below, but not while the client is watched.
	read(dst []byte, by time.Time) ([]byte, error)
	// trailer returns the fields that followed a body that has been read.
	trailer() *http1.Head

	// head, content and end stage an answer. Interim heads may come before the final one.
	head(answer *http1.Head)
	content(p []byte)
	end(trailer *http1.Head)
	// flush sends what is staged. It waits for a slow client only when Options.Buffer is full.
	flush()
	// deliver sends the rest of an answer, and waits until all has gone. It may be repeated.
	deliver()
	// cut ends an answer so that the client can tell that it is not whole.
	cut()
	// passUp and passDown may move part of a body, short of its last byte, from one
	// socket to the other without copying it. They are called when all that came
	// before has been sent. passUp returns as sock.Pass does.
	passUp(to worker.Conn) (moved int64, stuck []byte)
	passDown(from worker.Conn, body *http1.Body)
	// tunnel follows the head of a 101, and passes bytes both ways until they end.
	tunnel(far sock.Stream)

	// present reports whether the client shows no sign of having left.
	present() bool
	// watch has the exchange stopped soon after the client leaves, until unwatch.
	watch()
	unwatch()
	// wake makes a blocked read or write look at the exchange again. Any goroutine may call it.
	wake()
}
