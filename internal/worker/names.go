package worker

// A State is where a worker stands in its life.
type State string

// The states.
const (
	Starting State = "starting"  // it has never been ready
	Ready    State = "ready"     // it takes requests
	Down     State = "down"      // a dial failed, and it is skipped until it is back
	SetAside State = "set_aside" // it only fails, and gets a request only now and then
	Draining State = "draining"  // it finishes its requests, and is then stopped
	stopped  State = "stopped"   // the pool has forgotten it
)

// States lists those that a snapshot can show.
func States() []State { return []State{Starting, Ready, Down, SetAside, Draining} }

// A Reason says why a worker left its pool.
type Reason string

// The reasons.
const (
	ScaledDown  Reason = "scale_down"
	Idle        Reason = "idle"
	Shutdown    Reason = "shutdown"
	Reloaded    Reason = "reload"
	MaxRequests Reason = "max_requests"
	MaxAge      Reason = "max_age"
	MaxMemory   Reason = "max_memory"
	Unlisted    Reason = "unlisted" // its dns+ name no longer has its address
	StartFailed Reason = "start_failed"
	PortTaken   Reason = "port_taken"
	Crashed     Reason = "crashed"     // it exited unasked, with whatever code
	Deaf        Reason = "unreachable" // it stopped listening, but did not exit
	Hung        Reason = "hung"
	Abandoned   Reason = "abandoned"
	Failing     Reason = "failing" // it failed every request while others succeeded
)

// Reasons lists every Reason.
func Reasons() []Reason {
	return []Reason{
		ScaledDown, Idle, Shutdown, Reloaded, MaxRequests, MaxAge, MaxMemory, Unlisted,
		StartFailed, PortTaken, Crashed, Deaf, Hung, Abandoned, Failing,
	}
}
