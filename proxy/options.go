package proxy

import (
	"crypto/tls"
	"log/slog"
	"net/netip"
	"time"
)

// Options configures a [Server].
type Options struct {
	// TLS, if set, is spoken to every client.
	TLS *tls.Config
	// TrustedProxies are the peers whose forwarding headers are kept.
	TrustedProxies []netip.Prefix
	// MaxConnections bounds the clients' connections and HTTP/2 streams together.
	// Zero means no bound.
	MaxConnections int
	// Buffer is the largest body that is held in memory so that a slow client
	// does not hold a worker.
	Buffer int64
	// ClientTimeout is the time over which a client that keeps weir waiting must
	// move 1 KiB a second. Zero lets it be as slow as it likes.
	ClientTimeout time.Duration
	// AccessLog, if set, is given a record of every request, whatever its level.
	AccessLog slog.Handler
	// Unrouted is told of the requests that are refused before they have a route.
	Unrouted Observer
	Jobs     Jobs
}

// A Policy is how the requests of a [Route] are treated.
type Policy struct {
	// Deadline bounds a whole request, queue included. Zero means none.
	Deadline time.Duration
	// Timeout is how long a worker may take, after the end of a request, to begin
	// its answer. Past it the worker is hung. Zero means for ever.
	Timeout time.Duration
	// OnAbort says what becomes of a running request that nobody waits for.
	OnAbort OnAbort
	// StopTimeout is how long a worker may go on with such a request under Kill.
	StopTimeout time.Duration
	// Release says when a request gives its slot back.
	Release Release
	// Retries is how many more times a request may be sent, when that is safe.
	Retries int
	// RejectStatus is the status of a refusal for overload. Zero means 503.
	RejectStatus int
	// Bypass lists the exact paths that skip the queue, a few at a time.
	Bypass []string

	// Priority is the urgency of a request, from 0 (first) to 7, unless it has a
	// valid PriorityHeader.
	Priority       int
	PriorityHeader string
	// TenantHeader names the header by whose value requests take turns.
	TenantHeader string
}

// DefaultPriority is the urgency that RFC 9218 gives a request that states none.
const DefaultPriority = 3

// OnAbort is what happens to a request whose client leaves, or has been given a
// refusal, before the worker has begun to answer.
type OnAbort uint8

const (
	// Finish holds the slot until the worker answers, since most servers work on
	// regardless. The answer is written, for a client that only half-closed.
	Finish OnAbort = iota
	// Cancel closes the worker's connection and frees the slot.
	Cancel
	// Kill is Finish, but replaces a spawned worker that takes longer than StopTimeout.
	Kill
)

// Release is the moment at which a request's slot is freed.
type Release uint8

const (
	// ReleaseDone frees it when the worker has sent the whole answer.
	ReleaseDone Release = iota
	// ReleaseHeaders frees it when the answer begins.
	ReleaseHeaders
	// ReleaseBefore frees it before the request is sent, so that only starts are limited.
	ReleaseBefore
)

// A Record is how one request ended.
type Record struct {
	// Status is the one sent to the client, or StatusClientLeft.
	Status int
	// Refusal is set if weir answered in the worker's stead.
	Refusal Refusal
	// Admitted says that the request got a slot. Only then is Service set.
	Admitted bool
	// Waited is the time in the queue, and Service the time with workers, less
	// that spent waiting for the client.
	Waited, Service time.Duration
}

// StatusClientLeft is recorded for a request whose client left unanswered.
const StatusClientLeft = 499

// An Observer is told of every request, on its goroutine, before the last of its answer is sent.
type Observer interface {
	Observe(Record)
}
