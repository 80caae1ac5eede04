package limiter

import (
	"container/heap"
	"slices"
	"time"
)

// queue holds the waiters by class, and within a class by tenant, so that its
// cost does not grow with their number.
type queue[T any] struct {
	direction
	len        int
	background int         // those among them whose priority is Background
	classes    []*class[T] // those with waiters, most urgent first
	turns      uint64
	ranked     bool // waiters of different tenants or priorities have met

	spareClasses spares[class[T]]
	spareLanes   spares[lane[T]]
}

// A class is the waiters that share a priority and a gate.
type class[T any] struct {
	priority int
	gate     *Gate
	tenants  map[string]*lane[T]
	rota     list[*lane[T]] // whose turn is next comes first
	longest  ranking[*lane[T]]
}

// A lane is one tenant's waiters in a class, oldest first.
type lane[T any] struct {
	link[*lane[T]] //nolint:unused // reached through a type parameter
	rank
	class   *class[T]
	turn    uint64 // when it went to the back of the rota
	waiters list[*ticket[T]]
}

// before ranks the lane that would be the last to empty first.
func (l *lane[T]) before(other *lane[T]) bool {
	if l.waiters.len != other.waiters.len {
		return l.waiters.len > other.waiters.len
	}
	return l.turn > other.turn
}

func (l *lane[T]) end(newest bool) *ticket[T] {
	if newest {
		return l.waiters.back
	}
	return l.waiters.front
}

func (q *queue[T]) push(t *ticket[T]) {
	c := q.classOf(t)
	l := c.tenants[t.Tenant]
	if l == nil {
		q.ranked = q.ranked || q.len > 0 && (c.rota.len > 0 || q.classes[0].priority != q.classes[len(q.classes)-1].priority)
		l = q.spareLanes.get()
		l.class, c.tenants[t.Tenant] = c, l
		q.joinRota(l)
		heap.Push(&c.longest, l)
	}
	if t.Waited > 0 {
		l.waiters.pushFront(t)
	} else {
		l.waiters.pushBack(t)
	}
	heap.Fix(&c.longest, l.index)
	t.lane = l
	q.len++
	if t.Priority == Background {
		q.background++
	}
}

// classOf finds or makes the class for t.
func (q *queue[T]) classOf(t *ticket[T]) *class[T] {
	i := 0
	for ; i < len(q.classes) && q.classes[i].priority <= t.Priority; i++ {
		if c := q.classes[i]; c.priority == t.Priority && c.gate == t.Gate {
			return c
		}
	}
	c := q.spareClasses.get()
	if c.tenants == nil {
		c.tenants = map[string]*lane[T]{}
	}
	c.priority, c.gate = t.Priority, t.Gate
	q.classes = slices.Insert(q.classes, i, c)
	return c
}

func (q *queue[T]) joinRota(l *lane[T]) {
	q.turns++
	l.turn = q.turns
	l.class.rota.pushBack(l)
}

// serve removes a waiter that has had its tenant's turn. The turn is spent at
// every open gate, or the tenant's other waiters would bar those behind them.
func (q *queue[T]) serve(t *ticket[T], now time.Duration) {
	defer q.remove(t)
	if len(q.classes) == 1 && t.lane.class.rota.len == 1 { // there is nobody to take turns with
		return
	}
	for _, c := range q.classes {
		if l := c.tenants[t.Tenant]; l != nil && c.priority == t.Priority && c.gate.open(now) {
			c.rota.remove(l)
			q.joinRota(l)
		}
	}
}

func (q *queue[T]) remove(t *ticket[T]) {
	l, c := t.lane, t.lane.class
	l.waiters.remove(t)
	q.len--
	if t.Priority == Background {
		q.background--
	}
	if l.waiters.len > 0 {
		heap.Fix(&c.longest, l.index)
		return
	}
	heap.Remove(&c.longest, l.index)
	c.rota.remove(l)
	delete(c.tenants, t.Tenant)
	q.spareLanes.put(l)
	if c.rota.len == 0 {
		i := slices.Index(q.classes, c)
		q.classes = slices.Delete(q.classes, i, i+1)
		q.spareClasses.put(c)
	}
}

// next returns the waiter to serve among those whose gates are open, or nil.
func (q *queue[T]) next(now time.Duration, tenants *tenants) *ticket[T] {
	var best *ticket[T]
	for _, c := range q.classes {
		if best != nil && c.priority > best.Priority {
			break
		}
		if !c.gate.open(now) {
			continue
		}
		if t := c.next(q.newestFirst() && c.priority != Background, tenants); t != nil && (best == nil || q.sooner(t, best)) {
			best = t
		}
	}
	return best
}

// next returns a waiter of the tenant whose turn it is, or of the one after it if
// that has fewer slots. A quiet tenant so does not wait behind a flood, and one
// with slow requests does not come to hold every slot.
func (c *class[T]) next(newest bool, tenants *tenants) (first *ticket[T]) {
	for l := range c.rota.all {
		switch t := l.end(newest); {
		case !tenants.open(t.Tenant):
		case first == nil:
			first = t
		case tenants.taken(t.Tenant) < tenants.taken(first.Tenant):
			return t
		default:
			return first
		}
	}
	return first
}

// sooner compares waiters of one priority at different gates.
func (q *queue[T]) sooner(a, b *ticket[T]) bool {
	if a.Tenant != b.Tenant {
		return a.lane.turn < b.lane.turn
	}
	return a.arrived < b.arrived != (q.newestFirst() && a.Priority != Background)
}

// last returns the waiter that would be served last, but one in the background
// only if there is no other. The queue must have one.
func (q *queue[T]) last() *ticket[T] {
	classes := q.classes
	for q.len > q.background && classes[len(classes)-1].priority == Background {
		classes = classes[:len(classes)-1]
	}
	longest := classes[len(classes)-1].longest[0]
	for _, c := range slices.Backward(classes) {
		if c.priority < longest.class.priority {
			break
		}
		if l := c.longest[0]; l.before(longest) {
			longest = l
		}
	}
	return longest.end(!q.newestFirst())
}
