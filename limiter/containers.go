package limiter

// The containers here keep their links inside their elements, so that unlike
// container/list they never allocate.

// link is embedded by the elements of a list.
type link[E any] struct{ prev, next E }

func (l *link[E]) links() *link[E] { return l }

// A list is doubly linked. An element is in at most one list.
type list[E interface {
	comparable
	links() *link[E]
}] struct {
	front, back E
	len         int
}

func (l *list[E]) pushFront(e E) { l.insert(e, link[E]{next: l.front}) }
func (l *list[E]) pushBack(e E)  { l.insert(e, link[E]{prev: l.back}) }

func (l *list[E]) insert(e E, at link[E]) {
	l.join(at.prev, e)
	l.join(e, at.next)
	l.len++
}

func (l *list[E]) remove(e E) {
	at := e.links()
	l.join(at.prev, at.next)
	*at = link[E]{}
	l.len--
}

// join makes b follow a. The zero element stands for the list's ends.
func (l *list[E]) join(a, b E) {
	var end E
	if a == end {
		l.front = b
	} else {
		a.links().next = b
	}
	if b == end {
		l.back = a
	} else {
		b.links().prev = a
	}
}

// all iterates from the front.
func (l *list[E]) all(yield func(E) bool) {
	var end E
	for e := l.front; e != end && yield(e); {
		e = e.links().next
	}
}

// rank is embedded by the elements of a ranking.
type rank struct{ index int }

func (r *rank) place(index int) { r.index = index } //nolint:unused // called through a type parameter

// A ranking is a container/heap whose elements know their index.
type ranking[E interface {
	place(index int)
	before(other E) bool
}] []E

func (h *ranking[E]) Len() int           { return len(*h) }
func (h *ranking[E]) Less(i, j int) bool { return (*h)[i].before((*h)[j]) }

func (h *ranking[E]) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].place(i)
	s[j].place(j)
}

func (h *ranking[E]) Push(x any) {
	e, _ := x.(E)
	e.place(len(*h))
	*h = append(*h, e)
}

func (h *ranking[E]) Pop() any { return pop((*[]E)(h)) }

// spares keeps values for reuse, as they were left.
type spares[E any] []*E

// maxSpares bounds what a burst leaves behind.
const maxSpares = 1024

func (s *spares[E]) get() *E {
	if len(*s) == 0 {
		return new(E)
	}
	return pop((*[]*E)(s))
}

func (s *spares[E]) put(e *E) {
	if len(*s) < maxSpares {
		*s = append(*s, e)
	}
}

func pop[E any](s *[]E) E {
	var zero E
	last := len(*s) - 1
	e := (*s)[last]
	(*s)[last], *s = zero, (*s)[:last]
	return e
}
