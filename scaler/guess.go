package scaler

import "math"

// A limit that makes answers 1+d times slower is worth 1 + d*(charge + d*surcharge) times less.
const surcharge = 0.05

// A shape is how an app slows down around its knee.
type shape struct {
	bend   int     // 0 for a sharp knee; else 2 or 4, the lower the gentler
	reach  float64 // how far past the middle of the bend the best limit lies
	thrash float64 // the work that is lost for each knee's worth too many
	weight float64 // how common it is
}

var shapes = [...]shape{
	{0, 1, 0, 1}, {0, 1, 0.08, 1}, {0, 1, 0.17, 1}, {0, 1, 0.3, 1},
	{4, 1.5, 0, 0.2}, {4, 1.15, 0.3, 0.2}, {2, 1.9, 0, 0.2},
}

// A guess is one app that could be behind the pool.
type guess struct {
	knee  float64 // its best limit
	shape *shape
	belief
}

// A belief is how likely a guess is and, if it is right, the logarithm of the
// latency with no load, with its variance.
type belief struct{ weight, base, variance float64 }

// slowdown is the latency with n at once, over that with no load.
func (g *guess) slowdown(n float64) float64 {
	x := n * g.shape.reach / g.knee
	load := max(1, x)
	switch g.shape.bend {
	case 2:
		load = math.Sqrt(1 + x*x)
	case 4:
		load = math.Sqrt(math.Sqrt(1 + square(x*x)))
	}
	return load * (1 + g.shape.thrash*(load-1))
}

// worth is the throughput at a limit, less a charge for the latency that it adds.
func (g *guess) worth(limit, charge float64) float64 {
	slow := g.slowdown(limit)
	return limit / slow / (1 + (slow-1)*(charge+(slow-1)*surcharge))
}

// prior is the guess's weight before any measurement; all add up to about one.
// Small knees are the more common, and one at a time most of all.
func (g *guess) prior() float64 {
	if g.knee == 1 {
		return g.shape.weight / 50
	}
	return g.shape.weight / (200 * (2 + math.Log(g.knee)))
}

// seeing returns b after a measurement of its base, with the variance of that.
func (b belief) seeing(base, variance float64) belief {
	total, miss := b.variance+variance, base-b.base
	return belief{
		weight:   b.weight * math.Exp(-square(miss)/(2*total)) / math.Sqrt(total),
		base:     b.base + miss*b.variance/total,
		variance: b.variance * variance / total,
	}
}

// or returns the one belief that best stands for b and other together.
func (b belief) or(other belief) belief {
	share, gap := ratio(other.weight, b.weight+other.weight), other.base-b.base
	return belief{b.weight + other.weight, b.base + share*gap, (1-share)*(b.variance+share*square(gap)) + share*other.variance}
}
