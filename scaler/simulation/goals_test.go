package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

var (
	seeds   = flag.Int("seeds", 0, "how many apps to draw for each situation, in place of a small sample")
	first   = flag.Uint64("first", 1, "the first seed")
	fastest = flag.Float64("fastest", 60, "the most requests a second that a drawn app can serve; the cost is in proportion")
	trace   = flag.Bool("trace", false, "print each decision")
)

// A goal bounds one figure of a situation. Single seeds can miss it, so the test
// fails only when the median of a sample is past guard.
type goal struct {
	name         string
	bound, guard float64
}

// worse reports whether a is on the wrong side of b.
func (g goal) worse(a, b float64) bool { return a != b && a < b == (g.guard < g.bound) }

// A situation's run returns one figure for each of its goals.
type situation struct {
	name   string
	run    func(draw) []float64
	bounds bounds
	goals  []goal
	sample int
}

func situations() []situation {
	const ms = time.Millisecond
	apps := func(leastKnee, mostKnee float64, fastest, slowest time.Duration, rate float64) bounds {
		return bounds{[2]float64{leastKnee, mostKnee}, [2]time.Duration{fastest, slowest}, rate}
	}
	var (
		goodput = goal{"goodput", 0.95, 0.85}
		tuned   = []goal{goodput, {"latency", 2, 2.5}}
		coping  = []goal{{"served", 0.995, 0.95}}
		refused = goal{"refused", 0, 0.001}
		inTurn  = []goal{{"throughput", 0.9, 0.85}, refused}
		keepsUp = []goal{{"served", 0.97, 0.95}, {"workers", 1.6, 2}}

		anyApp  = apps(1, 500, 2*ms, 5000*ms, 1500)
		quarter = apps(4, 500, 2*ms, 5000*ms, 1000)
		quick   = apps(1, 500, 2*ms, 1000*ms, 1500)
		several = apps(8, 200, 2*ms, 1000*ms, 1000)
		polled  = apps(1, 100, 2*ms, 200*ms, 400)
		workers = apps(4, 40, 10*ms, 300*ms, 1000)
		daily   = apps(8, 32, 100*ms, 500*ms, 60)
	)
	return []situation{
		{"overload", overload, anyApp, tuned, 5},
		{"after 30 minutes", longOverload, apps(1, 500, 2*ms, 5000*ms, 40), tuned, 1},
		{"thread pool", threadPool, anyApp, tuned, 5},
		{"exponential", exponential, anyApp, tuned, 5},
		{"soft knee", softKnee, apps(2, 50, 5*ms, 500*ms, 1000), tuned, 5},
		{"capacity falls", capacityFalls, quarter, tuned, 5},
		{"capacity returns", capacityReturns, quarter, []goal{{"goodput", 0.95, 0.75}, tuned[1]}, 5},
		{"healthy", healthy, anyApp, coping, 5},
		{"healthy start", healthyStart, apps(50, 1400, 50*ms, 5000*ms, 3000), []goal{{"served", 0.95, 0.9}}, 5},
		{"after a lull", afterALull, apps(50, 1400, 50*ms, 5000*ms, 3000), []goal{{"served", 0.95, 0.9}}, 5},
		{"gets slower", getsSlower, anyApp, coping, 5},
		{"mixed", mixed, anyApp, coping, 5},
		{"idle streams", besideHeld(250 * ms), polled, coping, 3},
		{"long polls", besideHeld(time.Hour), polled, []goal{{"served", 0.995, 0.8}}, 3},
		{"closed loop", closedLoop, quick, inTurn, 5},
		{"burst", burst, quick, []goal{refused}, 5},
		{"closed loop spawned", closedLoopSpawned(time.Second), workers, inTurn, 5},
		{"closed loop slow start", closedLoopSpawned(10 * time.Second), workers, inTurn, 5},
		{"io bound", ioBound, workers, keepsUp, 5},
		{"fixed concurrency", fixedConcurrency, workers, keepsUp, 5},
		{"from zero", fromZero, workers, keepsUp, 5},
		{"cold workers", coldWorkers, workers, keepsUp, 5},
		{"shared bottleneck", sharedBottleneck, apps(2, 24, 10*ms, 300*ms, 1000), []goal{goodput, {"workers", 1.5, 2}}, 5},
		{"day", day(time.Second), daily, []goal{{"workers", 1.3, 1.5}, {"lost", 0.001, 0.02}}, 1},
		{"day slow start", day(10 * time.Second), daily, []goal{{"workers", 1.3, 1.5}, {"lost", 0.01, 0.03}}, 1},
		{"unequal", unequal, several, []goal{{"goodput", 0.95, 0.75}, tuned[1]}, 5},
		{"one slower", oneSlower, several, []goal{{"goodput", 0.95, 0.75}}, 5},
		{"one database", addressedOnOneDatabase, several, tuned, 5},
	}
}

func TestGoals(t *testing.T) {
	for _, s := range situations() {
		t.Run(s.name, func(t *testing.T) {
			if *seeds == 0 { // a report stays in order
				t.Parallel()
			}
			figures := make([][]float64, len(s.goals))
			for seed := range uint64(cmp.Or(*seeds, s.sample)) {
				d := newDraw(*first+seed, s.bounds)
				synctest.Test(t, func(*testing.T) {
					for i, figure := range s.run(d) {
						if figures[i] = append(figures[i], figure); s.goals[i].worse(figure, s.goals[i].bound) {
							t.Logf("%s %.3f with %v", s.goals[i].name, figure, d)
						}
					}
				})
			}
			for i, g := range s.goals {
				slices.Sort(figures[i])
				median := figures[i][len(figures[i])/2]
				assert.False(t, g.worse(median, g.guard), "%s is %.3f", g.name, median)
				if *seeds > 0 {
					fmt.Printf("| %s | %s |\n", s.name, g.summarise(figures[i]))
				}
			}
		})
	}
}

// summarise returns table cells: the goal, then the mean and the worst of the
// figures, and how many meet the goal.
func (g goal) summarise(figures []float64) string {
	mean, worst, met := 0.0, figures[0], 0
	for _, figure := range figures {
		mean += figure / float64(len(figures))
		if g.worse(figure, worst) {
			worst = figure
		}
		if !g.worse(figure, g.bound) {
			met++
		}
	}
	return fmt.Sprintf("%s | %g | %.3f | %.3f | %d", g.name, g.bound, mean, worst, met)
}
