package scaler

import (
	"fmt"
	"time"
)

// A Reason names the rule behind a [Decision].
type Reason string

// The reasons for a change of the limit. TooSlow may change the worker count too.
const (
	Headroom Reason = "headroom"
	Probe    Reason = "probe"
	Restore  Reason = "restore"
	Knee     Reason = "knee"
	Gain     Reason = "gain"
	Resized  Reason = "resized"
	TooSlow  Reason = "too_slow"
)

// The reasons for a change of the worker count.
const (
	Wake       Reason = "wake"
	Demand     Reason = "demand"
	Backlog    Reason = "backlog"
	Trial      Reason = "trial"
	NoGain     Reason = "no_gain"
	NoRoom     Reason = "no_room"
	Bottleneck Reason = "bottleneck"
	Spare      Reason = "spare"
	Idle       Reason = "idle"
)

type meaning struct {
	reason Reason
	words  string
}

func meanings() []meaning {
	return []meaning{
		{Headroom, "the app keeps up, so it gets room to spare"},
		{Probe, "measuring another limit"},
		{Restore, "the measurement is over"},
		{Knee, "more at once adds no throughput"},
		{Gain, "more at once adds throughput"},
		{Resized, "following the number of workers"},
		{TooSlow, "answers take longer than the maximum duration"},
		{Wake, "a request has come and no worker runs"},
		{Demand, "demand nears what the workers can do"},
		{Backlog, "requests are waiting, and answers are too slow to measure first"},
		{Trial, "the workers cannot keep up, so trying more"},
		{NoGain, "the added workers did not raise throughput"},
		{NoRoom, "the added workers could not start"},
		{Bottleneck, "the workers share a bottleneck that fewer can fill"},
		{Spare, "fewer workers cover recent demand"},
		{Idle, "unused for the idle timeout"},
	}
}

// Reasons lists every [Reason].
func Reasons() []Reason {
	var reasons []Reason
	for _, m := range meanings() {
		reasons = append(reasons, m.reason)
	}
	return reasons
}

// A Decision is a change of the limit or of the worker count, with its cause.
type Decision struct {
	At     time.Time
	Reason Reason
	// Limit is the pool's learned limit, and Workers the count to run. Each is
	// zero where it does not apply.
	Limit, Workers int
	// PreviousLimit and PreviousWorkers tell which of the two changed.
	PreviousLimit, PreviousWorkers int

	// Throughput is recent successes a second, and Demand arrivals a second.
	Throughput, Demand float64
	// PerWorker is the throughput that one worker is good for, or zero if that is not known.
	PerWorker float64
	// Latency is the recent mean service time.
	Latency time.Duration
	Queued  int
}

// Explain says in plain words what changed and why.
func (d Decision) Explain() string {
	text := fmt.Sprintf("limit %d to %d", d.PreviousLimit, d.Limit)
	figures := fmt.Sprintf("serving %.1f/s of %.1f/s in %v, %d waiting", d.Throughput, d.Demand, d.Latency.Round(100*time.Microsecond), d.Queued)
	if d.Workers != d.PreviousWorkers {
		text = fmt.Sprintf("workers %d to %d", d.PreviousWorkers, d.Workers)
		if d.PerWorker > 0 {
			figures += fmt.Sprintf(", a worker does %.1f/s", d.PerWorker)
		}
	}
	for _, m := range meanings() {
		if m.reason == d.Reason {
			text += ": " + m.words
		}
	}
	return text + " (" + figures + ")"
}
