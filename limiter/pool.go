package limiter

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"
)

const (
	// Unlimited is a number of slots that is never reached.
	Unlimited = math.MaxInt32
	// NoQueue as Options.MaxQueue refuses whatever cannot start at once.
	NoQueue = -1
)

// Options configures a [Pool]. The zero value limits only by the resources'
// slots, and lets any number of callers wait for as long as they like.
type Options struct {
	// Limit caps the slots taken in the whole pool. Zero means no cap.
	Limit int
	// Rate caps the starts a second, of which Burst (at least one) may come
	// together. Zero means no cap.
	Rate  float64
	Burst int
	// MinDuration keeps a slot taken for at least this long, however soon its
	// lease ends: ten slots and a second give at most ten starts in any second.
	MinDuration time.Duration
	// TenantLimit caps the slots of each Request.Tenant. Zero means no cap.
	TenantLimit int

	// MaxQueue bounds the waiters. Zero means no bound; see also NoQueue.
	MaxQueue int
	// QueueTimeout bounds a wait. Zero means no bound.
	QueueTimeout time.Duration
	// Order ranks the waiters of one priority and tenant.
	Order Order
}

// A Pool lends slots on resources of type T. It is safe for concurrent use, and
// runs no goroutine of its own.
type Pool[T any] struct {
	opts  Options
	made  time.Time
	stock *stock[T] // nil unless made by NewLazy

	mu sync.Mutex
	// Guarded by mu, as are all fields of the pool's gates, resources and tickets.
	timed     bool                  // the clock runs; until something needs it, it stands at zero
	epoch     time.Time             // times inside the pool count from here, which halves the cost of reading them
	resources ranking[*Resource[T]] // those not draining, the next to be used first
	capacity  int                   // the sum of their slots
	gate      *Gate
	tenants   tenants
	queue     queue[T]
	timeouts  timeouts[T]
	leases    list[*ticket[T]] // oldest first
	flowing   int              // of those
	held      int              // slots whose lease has ended before their minimum duration
	recent    int              // starts less than their minimum duration ago
	learned   learned
	starved   integral // 1 while a waiter lacks nothing but capacity
	arrivals  uint64
	refusals  uint64
	uses      uint64 // counts grants and releases, to tell which resource was used last
	hooks     []*func(Event[T])
	woken     *ticket[T]    // the waiters to tell once the mutex is dropped, since that is slow
	quiet     chan struct{} // closed when the pool empties; nil unless Wait is blocked
	closed    error         // nil or ErrClosed
	spare     spares[ticket[T]]
}

// New returns a pool with no resources yet. See [Pool.Add].
func New[T any](opts Options) *Pool[T] {
	p := &Pool[T]{opts: opts, made: time.Now(), tenants: tenants{limit: opts.TenantLimit, named: map[string]int{}}}
	p.queue.order = opts.Order
	p.gate = &Gate{limit: opts.Limit}
	if opts.QueueTimeout > 0 {
		p.timeouts.timer = stoppedTimer(p.expire)
	}
	if opts.Rate > 0 || opts.MinDuration > 0 || opts.QueueTimeout > 0 {
		p.gate = p.NewGate(GateOptions{Limit: opts.Limit, Rate: opts.Rate, Burst: opts.Burst})
	}
	return p
}

// NewSlots returns a pool of n plain slots, for work that needs no resource.
func NewSlots(n int, opts Options) *Pool[struct{}] {
	p := New[struct{}](opts)
	p.Add(struct{}{}, n)
	return p
}

// AbortWaiters makes everyone now in the queue return cause, or [ErrAborted] if
// that is nil. The pool stays usable.
func (p *Pool[T]) AbortWaiters(cause error) {
	now := p.lock()
	defer p.unlock(now)
	p.abortWaiters(cmp.Or(cause, ErrAborted), now)
}

// Abort is AbortWaiters, and also calls the Request.Cancel of every lease. The
// slots stay taken until their holders release them.
func (p *Pool[T]) Abort(cause error) {
	cause = cmp.Or(cause, ErrAborted)
	now := p.lock()
	defer p.unlock(now)
	p.abortWaiters(cause, now)
	for t := range p.leases.all {
		if t.Cancel != nil {
			t.Cancel(cause)
		}
	}
}

func (p *Pool[T]) abortWaiters(cause error, now time.Duration) {
	direction := p.queue.direction
	for p.queue.len > 0 {
		p.evict(p.queue.last(), cause, now)
	}
	p.queue.direction = direction // these losses are no sign of overload
}

// Close refuses the waiters and all later callers with [ErrClosed]. Leases run
// on; see [Pool.Wait]. A pool from [NewLazy] destroys its idle values before
// Close returns, and the others as they are released. No other pool needs closing.
func (p *Pool[T]) Close() {
	now := p.lock()
	p.closed = ErrClosed
	p.abortWaiters(ErrClosed, now)
	p.unlock(now)
	if p.stock != nil {
		p.stock.discard(0)
	}
}

// Wait blocks until the pool has no lease, no held slot and no waiter, or until
// ctx ends, whose cause it then returns.
func (p *Pool[T]) Wait(ctx context.Context) error {
	now := p.lock()
	if p.quiet == nil {
		p.quiet = make(chan struct{})
	}
	quiet := p.quiet
	p.unlock(now)
	return await(ctx, quiet)
}

// await prefers done to an ended context.
func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return context.Cause(ctx)
	}
}

// lock takes the mutex and returns the time, which so never runs backwards.
func (p *Pool[T]) lock() time.Duration { return p.lockTimed(false) }

// lockTimed is lock, and starts the clock if that is needed. Reading it is half
// of what a lease costs, and a pool that only counts can do without.
func (p *Pool[T]) lockTimed(needed bool) time.Duration {
	p.mu.Lock()
	if p.timed {
		return time.Since(p.epoch)
	}
	if needed {
		p.timed, p.epoch = true, time.Now()
	}
	return 0
}

// unlock serves whoever can now be served, then drops the mutex. Every change
// ends here, which is why no wake-up can be lost.
func (p *Pool[T]) unlock(now time.Duration) {
	if p.queue.len+p.starved.level > 0 {
		p.dispatch(now)
	}
	if p.quiet != nil && p.leases.len+p.held+p.queue.len == 0 {
		close(p.quiet)
		p.quiet = nil
	}
	woken := p.woken
	p.woken = nil
	p.mu.Unlock()
	for woken != nil {
		t := woken
		woken, t.alsoWoken = t.alsoWoken, nil
		t.ready <- struct{}{}
	}
}

// dispatch grants slots to waiters until one of the two runs out.
func (p *Pool[T]) dispatch(now time.Duration) {
	starved := 0
	for p.queue.len > 0 && p.gate.open(now) {
		t := p.queue.next(now, &p.tenants)
		if t == nil {
			break
		}
		r := p.vacancy()
		if r == nil {
			if !p.paced() {
				starved = 1
			}
			break
		}
		p.admit(t, r, now)
	}
	p.starved.set(starved, now)
}

// paced reports whether a pool with no vacancy owes that to a minimum duration.
// Such a wait is no demand, since more capacity would only undo the pacing.
func (p *Pool[T]) paced() bool {
	return p.held > 0 && p.capacity > 0 && !p.learned.full() && !p.resources[0].learned.full()
}

// vacancy returns the resource that the next request should get, or nil.
func (p *Pool[T]) vacancy() *Resource[T] {
	// The test of recent makes a minimum duration outlast its resource's
	// replacement. It also covers a pool with no resources.
	if p.closed != nil || p.learned.full() || p.recent >= p.capacity || !p.resources[0].vacant() {
		return nil
	}
	return p.resources[0]
}
