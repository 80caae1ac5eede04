package scaler

// shortest is the least time that a window covers, so that one hiccup is not a verdict.
const shortest = 0.1

// A look is the window since the last look, and how things stand at its end.
type look struct {
	window
	running, idle, queued int
	flowing               int     // of those running, the streams that have begun
	fixed                 int     // the most that the fixed limits let run
	ranked                bool    // tenants or priorities order the queue
	looped                float64 // how long each answer has brought one arrival, or zero
}

// A gauge gathers looks into a window.
type gauge struct {
	window
	skip    float64 // answers to leave out first
	skipped bool    // some have been
}

// restart begins anew, once the requests that were let in before a change have made way.
func (g *gauge) restart(round int) { *g = gauge{skip: float64(round)} }

// take reports whether it took now into the window.
func (g *gauge) take(now look, limit int) bool {
	switch {
	case now.busy == 0:
	case g.skip <= 0:
		g.add(now.window)
		return true
	case float64(now.running) <= hair*float64(limit):
		g.skip, g.skipped = g.skip-now.ended, true
	}
	return false
}

// close returns the window, and begins the next.
func (g *gauge) close() window {
	w := g.window
	g.window = window{}
	return w
}
