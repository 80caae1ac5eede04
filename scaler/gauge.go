package scaler

// shortest is the least time that a window covers, so that one hiccup is not a verdict.
const shortest = 0.1

// A look is the window since the last look, and how things stand at its end.
type look struct {
	window
	running, idle, queued int
	fixed                 int // the most that the fixed limits let run
}

// A gauge gathers looks into a window. After a change it leaves out the requests
// that were let in before it.
type gauge struct {
	window
	pace float64 // arrivals a second, in the later part of the window

	draining      bool    // more is in flight than the limit allows
	skip, skipFor float64 // answers and time to leave out, whichever ends first
}

// restart begins anew, after one round of answers or at the latest after wait.
func (g *gauge) restart(wait float64) { *g = gauge{draining: true, skipFor: wait} }

// take reports whether it took now into the window.
func (g *gauge) take(now look, limit int) bool {
	switch {
	case g.draining:
		g.draining, g.skip = now.running > limit, float64(now.running)
	case g.skip > 0 && g.skipFor > 0:
		g.skip -= now.ended
		g.skipFor -= now.elapsed
	case now.busy > 0:
		g.add(now.window)
		g.pace += min(1, ratio(3*now.elapsed, g.elapsed)) * (now.demand() - g.pace)
		return true
	}
	return false
}

// ready reports whether the window spans a round of answers.
func (g *gauge) ready() bool {
	return g.elapsed >= shortest && g.successes >= max(fewest, g.inFlight())
}

// close returns the window, and begins the next.
func (g *gauge) close() window {
	w := g.window
	g.window = window{}
	return w
}
