package worker

import "time"

const (
	// The wait before a start doubles between these bounds, from the second crash in a row.
	minBackoff, maxBackoff = 100 * time.Millisecond, 10 * time.Second
	// provenAfter is the time in service after which a crash is no part of a loop.
	provenAfter = 10 * time.Second
	// portTries bounds the ports lost in a row. So many are no accident.
	portTries = 3
)

// crashes tracks the workers that were lost or did not start, to pace restarts.
type crashes struct {
	streak     int
	last       time.Time
	unresolved bool // no worker has become ready since
	portsTaken int
}

// note records the loss of w. Workers that started together and fail together
// count once, and one that has done work begins a new streak, so that a request
// which kills workers cannot slow their return.
func (c *crashes) note(w *Worker) {
	switch {
	case w.conduct.successes.Load() > 0 || w.resource != nil && time.Since(w.born) >= provenAfter:
		c.streak = 1
	case w.born.After(c.last):
		c.streak++
	}
	c.last, c.unresolved = time.Now(), true
}

func (c *crashes) delay() time.Duration {
	if c.streak <= 1 {
		return 0
	}
	return min(minBackoff<<min(c.streak-2, 16), maxBackoff)
}

func (c *crashes) retryAt() time.Time { return c.last.Add(c.delay()) }

// tryAnotherPort records a lost port, and reports whether it may be bad luck.
func (c *crashes) tryAnotherPort() bool {
	c.portsTaken++
	return c.portsTaken < portTries
}
