package limiter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrDeclined is what a Factory's Create returns when no more values are to be
// had for now. The caller then waits for one that exists, and the pool does not
// try to grow for a second.
var ErrDeclined = errors.New("limiter: declined to create")

const declinePause = time.Second

// A Factory makes and maintains the values of a pool from [NewLazy]. Only Create
// is required. The functions run with the pool unlocked, and so may be slow.
type Factory[T any] struct {
	// Create makes a value for a caller that has a slot and found none idle. Its
	// error goes to that caller, unless it is [ErrDeclined].
	Create func(ctx context.Context) (T, error)
	// Validate checks an idle value before it is lent. On an error the value is
	// destroyed, and the caller gets another.
	Validate func(ctx context.Context, value T) error
	// Reset cleans a value as its lease ends. On an error the value is destroyed.
	Reset func(value T) error
	// Destroy disposes of a value. It is called once for each.
	Destroy func(value T)

	// Max is the number of slots, and so of values, but that a detached or
	// borrowed lease has its value on top. Zero means no bound.
	Max int
	// Initial is how many values NewLazy makes at once.
	Initial int
	// IdleTimeout destroys a value that has gone unused for this long. Zero keeps it.
	IdleTimeout time.Duration
}

// NewLazy returns a pool that makes its values as they are needed, and lends
// each to one caller at a time. ctx bounds the making of the initial ones. Call
// [Pool.Close] on it in the end, and never [Pool.Add].
func NewLazy[T any](ctx context.Context, factory Factory[T], opts Options) (*Pool[T], error) {
	factory.Max = cmp.Or(factory.Max, Unlimited)
	switch {
	case factory.Create == nil:
		return nil, errors.New("limiter: Factory.Create is nil")
	case factory.Max < 0:
		return nil, fmt.Errorf("limiter: Factory.Max is negative: %d", factory.Max)
	case factory.Initial > factory.Max:
		return nil, fmt.Errorf("limiter: Factory.Initial (%d) is over Factory.Max (%d)", factory.Initial, factory.Max)
	}
	p := New[T](opts)
	p.stock = newStock(p, factory)
	for range factory.Initial {
		value, err := factory.Create(ctx)
		if errors.Is(err, ErrDeclined) {
			break
		}
		if err != nil {
			p.Close()
			return nil, err
		}
		p.stock.put(value)
	}
	return p, nil
}

// acquire is AcquireWith for a lazy pool.
func (s *stock[T]) acquire(ctx context.Context, req Request) (Lease[T], error) {
	for {
		lease, err := s.pool.acquire(ctx, req)
		if err != nil {
			return lease, err
		}
		req.Waited = max(lease.Waited, 1) // should it be declined, it keeps its place
		if lease, err = s.fill(ctx, lease); !errors.Is(err, ErrDeclined) {
			return lease, err
		}
	}
}

// supply completes a call that does not queue. A nil stock has nothing to add.
func (s *stock[T]) supply(lease Lease[T], err error) (Lease[T], error) {
	if s == nil || err != nil {
		return lease, err
	}
	if lease, err = s.fill(context.Background(), lease); errors.Is(err, ErrDeclined) {
		err = ErrBusy
	}
	return lease, err
}

// fill sees that the lease has a valid value. If that fails, or panics, it ends the lease.
func (s *stock[T]) fill(ctx context.Context, lease Lease[T]) (filled Lease[T], err error) {
	t := lease.ticket
	if t.filled && s.Validate == nil {
		return lease, nil
	}
	defer func() {
		if filled.ticket == nil {
			s.giveUp(lease, errors.Is(err, ErrDeclined))
		}
	}()
	if t.value, err = s.get(ctx, t.value, t.filled); err != nil {
		return Lease[T]{}, err
	}
	t.filled = true
	return t.lease(), nil
}

// giveUp ends a lease that got no value. After a decline the pool shrinks to the
// values that it has, in the same step, so that no waiter gets the useless slot.
func (s *stock[T]) giveUp(lease Lease[T], declined bool) {
	lease.change(func(p *Pool[T], t *ticket[T], now time.Duration) {
		p.end(t, Result{Outcome: Unmeasured}, now)
		p.recycle(t)
		if !declined {
			return
		}
		if s.slots.slots == s.Max {
			p.after(declinePause, func() { s.slots.resize(s.Max) })
		}
		s.slots.resize(min(s.slots.taken+len(s.idle), s.slots.slots))
	})
}

// finish is Finish for a lazy pool. The value is back before the slot is, so
// that the next caller does not make one too many.
func (s *stock[T]) finish(lease Lease[T], result Result) {
	slow := false
	lease.change(func(p *Pool[T], t *ticket[T], now time.Duration) {
		if slow = t.filled && (s.Reset != nil || !s.push(t.value, now)); slow {
			t.serial++ // voids the lease's copies
			lease = t.lease()
			return
		}
		p.end(t, result, now)
		p.recycle(t)
	})
	if slow {
		defer lease.end(result)
		s.restock(lease.Value)
	}
}
