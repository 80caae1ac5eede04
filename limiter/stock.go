package limiter

import (
	"context"
	"math"
	"slices"
	"time"
)

// A stock is the values of a lazy pool. The pool itself lends only slots: whoever
// gets one takes an idle value or makes one, so values never outnumber slots.
type stock[T any] struct {
	Factory[T]
	pool  *Pool[T]
	slots *Resource[T]

	// Guarded by pool.mu.
	idle  []shelved[T] // longest unused first
	timer *time.Timer
	timed bool            // timer is set for when idle[0] expires, or earlier
	swept <-chan struct{} // closed when the values discarded so far are gone
}

type shelved[T any] struct {
	value T
	since time.Duration
}

func newStock[T any](p *Pool[T], factory Factory[T]) *stock[T] {
	p.unlock(p.lockTimed(factory.IdleTimeout > 0))
	var none T
	swept := make(chan struct{})
	close(swept)
	s := &stock[T]{Factory: factory, pool: p, slots: p.Add(none, factory.Max), swept: swept}
	s.timer = stoppedTimer(func() { s.discard(s.IdleTimeout) })
	return s
}

// get returns a valid value: the one given if there is one, another idle one, or a new one.
func (s *stock[T]) get(ctx context.Context, value T, have bool) (none T, _ error) {
	for {
		if have {
			if s.Validate == nil || s.Validate(ctx, value) == nil {
				return value, nil
			}
			s.destroy(value)
		}
		if ctx.Err() != nil {
			return none, context.Cause(ctx)
		}
		now := s.pool.lock()
		value, have = s.pop()
		swept := s.swept
		s.pool.unlock(now)
		if !have {
			if err := await(ctx, swept); err != nil { // until then, a new value might exceed Max
				return none, err
			}
			return s.Create(ctx)
		}
	}
}

// pop returns the idle value used last, so that spare ones expire. The pool is locked.
func (s *stock[T]) pop() (value T, ok bool) {
	if len(s.idle) == 0 {
		return value, false
	}
	return pop(&s.idle).value, true
}

// restock takes back a value that was lent.
func (s *stock[T]) restock(value T) {
	if s.Reset != nil && s.Reset(value) != nil || !s.put(value) {
		s.destroy(value)
	}
}

func (s *stock[T]) put(value T) bool {
	now := s.pool.lock()
	defer s.pool.unlock(now)
	return s.push(value, now)
}

// push makes value idle, unless the pool is closed. The pool is locked.
func (s *stock[T]) push(value T, now time.Duration) bool {
	if s.pool.closed != nil {
		return false
	}
	s.idle = append(s.idle, shelved[T]{value, now})
	if !s.timed {
		s.setTimer(now)
	}
	return true
}

func (s *stock[T]) setTimer(now time.Duration) {
	if s.timed = s.IdleTimeout > 0 && len(s.idle) > 0; s.timed {
		s.timer.Reset(s.IdleTimeout - (now - s.idle[0].since))
	}
}

// discard destroys the values that have been idle for age or longer. When it
// returns, those of earlier calls are gone too.
func (s *stock[T]) discard(age time.Duration) {
	swept := make(chan struct{})
	defer close(swept)

	now := s.pool.lock()
	n := 0
	for n < len(s.idle) && now-s.idle[n].since >= age {
		n++
	}
	expired, earlier := slices.Clone(s.idle[:n]), s.swept
	s.idle, s.swept = slices.Delete(s.idle, 0, n), swept
	s.timer.Stop()
	s.setTimer(now)
	s.pool.unlock(now)

	for _, e := range expired {
		s.destroy(e.value)
	}
	<-earlier
}

func (s *stock[T]) destroy(value T) {
	if s.Destroy != nil {
		s.Destroy(value)
	}
}

// stoppedTimer returns a timer that calls f, once it has been reset.
func stoppedTimer(f func()) *time.Timer {
	t := time.AfterFunc(math.MaxInt64, f)
	t.Stop()
	return t
}
