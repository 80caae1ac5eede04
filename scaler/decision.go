package scaler

import (
	"fmt"
	"time"
)

// A Reason names the rule behind a [Decision].
type Reason string

// The reasons for a change of the limit.
const (
	Headroom Reason = "headroom"
	Probe    Reason = "probe"
	Knee     Reason = "knee"
)

// The reasons for a change of the worker count.
const (
	Wake   Reason = "wake"
	Trial  Reason = "trial"
	NoGain Reason = "no_gain"
	Spare  Reason = "spare"
)

// Reasons lists every [Reason].
func Reasons() []Reason { return []Reason{Headroom, Probe, Knee, Wake, Trial, NoGain, Spare} }

// A Decision is a change of the limit or of the worker count, with its cause.
type Decision struct {
	At     time.Time `json:"at"`
	Reason Reason    `json:"reason"`
	// Limit is the learned limit, summed over resources that each have one, and
	// Workers the count to run. Each is zero where it does not apply.
	Limit   int `json:"limit"`
	Workers int `json:"workers"`
	// PreviousLimit and PreviousWorkers tell which of the two changed.
	PreviousLimit   int `json:"previous_limit"`
	PreviousWorkers int `json:"previous_workers"`

	// Throughput is successes a second, and Demand arrivals a second.
	Throughput float64 `json:"throughput"`
	Demand     float64 `json:"demand"`
	// Latency is the typical service time.
	Latency time.Duration `json:"latency_ns"`
	Queued  int           `json:"queued"`
}

// Explain says in plain words what changed and why.
func (d Decision) Explain() string {
	change := fmt.Sprintf("limit %d to %d", d.PreviousLimit, d.Limit)
	if d.Workers != d.PreviousWorkers {
		change = fmt.Sprintf("workers %d to %d", d.PreviousWorkers, d.Workers)
	}
	return fmt.Sprintf("%s: %s (serving %.1f/s of %.1f/s in %v, %d waiting)",
		change, d.Reason.words(), d.Throughput, d.Demand, d.Latency.Round(100*time.Microsecond), d.Queued)
}

func (r Reason) words() string {
	switch r {
	case Headroom:
		return "the app keeps up"
	case Probe:
		return "measuring another limit"
	case Knee:
		return "more at once adds no throughput"
	case Wake:
		return "a request is waiting and no worker runs"
	case Trial:
		return "requests are waiting, so trying more workers"
	case NoGain:
		return "the added workers did not raise throughput"
	case Spare:
		return "fewer workers cover recent demand"
	}
	return string(r)
}
