package limiter

import "time"

// timeouts holds the waiters that can time out, the soonest first, so that one
// timer serves them all.
type timeouts[T any] struct {
	list[*timeout[T]]
	timer *time.Timer   // nil if Options.QueueTimeout is zero
	due   time.Duration // when it fires; zero if it is not set
}

// A timeout is a waiter's place among them.
type timeout[T any] struct {
	link[*timeout[T]]
	ticket *ticket[T] // nil unless it is listed
}

// watch has t refused once it has waited for Options.QueueTimeout.
func (p *Pool[T]) watch(t *ticket[T], now time.Duration) {
	if p.timeouts.timer == nil || t.Priority == Background {
		return
	}
	at := link[*timeout[T]]{prev: p.timeouts.back}
	for at.prev != nil && at.prev.ticket.arrived > t.arrived { // only for a request that has come back
		at.prev, at.next = at.prev.prev, at.prev
	}
	t.timeout.ticket = t
	p.timeouts.insert(&t.timeout, at)
	p.setAlarm(now)
}

func (p *Pool[T]) unwatch(t *ticket[T]) {
	if t.timeout.ticket != nil {
		t.timeout.ticket = nil
		p.timeouts.remove(&t.timeout)
	}
}

// setAlarm leaves alone a timer that will fire early enough.
func (p *Pool[T]) setAlarm(now time.Duration) {
	s := &p.timeouts
	if s.front == nil {
		return
	}
	if due := s.front.ticket.arrived + p.opts.QueueTimeout; s.due == 0 || due < s.due {
		s.due = due
		s.timer.Reset(due - now)
	}
}

func (p *Pool[T]) expire() {
	now := p.lock()
	defer p.unlock(now)
	for s := &p.timeouts; s.front != nil && now-s.front.ticket.arrived >= p.opts.QueueTimeout; {
		p.evict(s.front.ticket, ErrQueueTimeout, now)
	}
	p.timeouts.due = 0
	p.setAlarm(now)
}
