// Package limiter lends slots on a changing set of resources, and queues the
// callers that have to wait.
//
// A [Pool] holds resources, each with a number of slots. [Pool.Acquire] returns
// a [Lease] on the least loaded one. There is one queue a pool, and a waiter's
// resource is chosen when a slot opens, so a resource added late takes its share
// of the backlog.
//
// A cap, a rate and a minimum duration are gates. The pool has one, each tenant
// has one, and a request may name another (see [Gate]). A request passes all its
// gates and takes its slot in one step: it never holds one thing while it waits
// for the next, and waiters at a closed gate delay nobody else.
//
// Beside these fixed limits stand learned ones, which a controller such as
// package scaler moves. They count only work in progress: a slot that is merely
// held for its minimum duration, or whose lease is idle, takes no room there.
//
// [New] makes a pool to which the caller adds resources, [NewSlots] one of plain
// slots, and [NewLazy] one that makes its resources as they are needed. On any of
// them, [Wrap] limits a function, and [Each] and [Pool.Leases] limit a loop.
package limiter
