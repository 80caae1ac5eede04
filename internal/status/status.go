// Package status defines what the admin port's /status says, for the server
// that writes it and the programs that read it. Nothing here may hold a command
// line, a secret or text from a request.
package status

import "time"

// Status is one weir at one moment.
type Status struct {
	Version string    `json:"version"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	Now     time.Time `json:"now"`
	// Ready is what /readyz says.
	Ready    bool   `json:"ready"`
	Draining bool   `json:"draining"`
	Pools    []Pool `json:"pools"`
}

// A Pool is a set of workers with their queue.
type Pool struct {
	Name string `json:"name"`
	// Spawned tells workers that weir runs from those that it only addresses.
	Spawned bool `json:"spawned"`
	// Background workers take no requests.
	Background bool `json:"background"`

	InFlight    int     `json:"in_flight"`
	Limit       int     `json:"limit"`
	Queued      int     `json:"queued"`
	NewestFirst bool    `json:"newest_first"`
	Load        float64 `json:"load"`

	// Requests counts those that have ended, however they did, and Refused
	// those among them that weir answered itself, by code.
	Requests uint64            `json:"requests"`
	Refused  map[string]uint64 `json:"refused"`
	Jobs     Jobs              `json:"jobs,omitzero"`

	Workers       []Worker          `json:"workers"`
	TargetWorkers int               `json:"target_workers"`
	Exits         map[string]uint64 `json:"exits"`

	// SizedBy says what Throughput's sizes are: "workers" or "limit".
	SizedBy string `json:"sized_by"`
	// Throughput is in order of size; Decisions and History are oldest first.
	Throughput []Throughput `json:"throughput"`
	Decisions  []Decision   `json:"decisions"`
	History    []Sample     `json:"history"`
}

// A Worker has a PID if it was spawned, and otherwise an Address.
type Worker struct {
	PID         int    `json:"pid,omitempty"`
	Address     string `json:"address,omitempty"`
	State       string `json:"state"`
	InFlight    int    `json:"in_flight"`
	MemoryBytes uint64 `json:"memory_bytes"`
}

// Throughput is the rate of successes that the scaler measured at one size.
type Throughput struct {
	Size      int     `json:"size"`
	PerSecond float64 `json:"per_second"`
}

// A Decision is a change of the limit or of the worker count.
type Decision struct {
	At      time.Time `json:"at"`
	Limit   int       `json:"limit"`
	Workers int       `json:"workers"`
	Reason  string    `json:"reason"`
	// Explanation says in plain words what changed and why, and Figures what was measured.
	Explanation string `json:"explanation"`
	Figures     string `json:"figures"`
}

// A Sample describes the second that ended at At.
type Sample struct {
	At time.Time `json:"at"`
	// Served, Refused and Abandoned are requests a second: answered by a worker,
	// answered by weir, and given up by their clients.
	Served    float64 `json:"served"`
	Refused   float64 `json:"refused"`
	Abandoned float64 `json:"abandoned"`
	// Timed counts the requests that had a slot and ended in this second.
	// WaitSeconds and ServiceSeconds are their means, and zero if there were none.
	Timed          uint64  `json:"timed"`
	WaitSeconds    float64 `json:"wait_seconds"`
	ServiceSeconds float64 `json:"service_seconds"`

	InFlight      int `json:"in_flight"`
	Limit         int `json:"limit"`
	Queued        int `json:"queued"`
	ReadyWorkers  int `json:"ready_workers"`
	TargetWorkers int `json:"target_workers"`
}

// Mean returns the rates and times of several seconds taken together.
func Mean(samples []Sample) (mean Sample) {
	for _, s := range samples {
		mean.Timed += s.Timed
	}
	for _, s := range samples {
		seconds, weight := float64(len(samples)), float64(s.Timed)/float64(max(mean.Timed, 1))
		mean.Served += s.Served / seconds
		mean.Refused += s.Refused / seconds
		mean.Abandoned += s.Abandoned / seconds
		mean.WaitSeconds += s.WaitSeconds * weight
		mean.ServiceSeconds += s.ServiceSeconds * weight
	}
	return mean
}
