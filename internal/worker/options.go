package worker

import (
	"cmp"
	"crypto/x509"
	"math"
	"net"
	"syscall"
	"time"

	"github.com/weir/weir/internal/container"
	"github.com/weir/weir/internal/process"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// workersPerCPU sets the default maximum. It leaves room for workers that mostly
// wait; the scaler finds out whether they do.
const workersPerCPU = 8

// A Kind is how a pool's app takes its work.
type Kind int

// The kinds. The last two need a command.
const (
	HTTP       Kind = iota // it serves HTTP/1.1
	H2C                    // it serves HTTP/2 without TLS
	Exec                   // it is run once for each request, at most MaxWorkers at once
	Background             // it takes no requests, and MinWorkers copies run
)

// Options configures a [Pool], which has either Upstreams or a Command. Unless a
// field says otherwise, zero means no limit.
type Options struct {
	Name      string
	Upstreams []Upstream
	Command   []string
	Kind      Kind
	// Concurrency is the requests at once in each worker. Zero has it learned.
	Concurrency int
	Limiter     limiter.Options
	// ReadyPath, if set, must answer 2xx before a worker gets requests.
	ReadyPath string
	// ScaleInterval and MaxDuration are the scaler's Interval and MaxDuration.
	ScaleInterval, MaxDuration time.Duration
	// Resolver looks up dns+ upstreams. Nil is the system's.
	Resolver *net.Resolver
	// Roots verify https:// upstreams. Nil is the system's.
	Roots *x509.CertPool
	// ContentType is that of an Exec command's output, of which Buffer bytes are
	// held back until the command has succeeded.
	ContentType string
	Buffer      int64

	// The rest is for a command.

	// Reaper starts it, and must be running.
	Reaper *process.Reaper
	// Ledger is common to the pools that share memory. Nil means that there are no others.
	Ledger *Ledger
	// MinWorkers and MaxWorkers bound the count. A zero maximum is taken from
	// the container's CPUs.
	MinWorkers, MaxWorkers int
	Steps                  scaler.Steps
	// IdleTimeout stops an unused worker above the minimum.
	IdleTimeout  time.Duration
	StartTimeout time.Duration
	// DrainTimeout bounds the wait for a worker's last requests, if it is hung or
	// another cannot start until it has gone.
	DrainTimeout time.Duration
	// StopSignal, or else SIGTERM, asks a worker to stop. SIGKILL follows after StopTimeout.
	StopSignal  syscall.Signal
	StopTimeout time.Duration
	// MaxRequests, MaxAge and MaxMemory, in bytes, have a worker replaced.
	MaxRequests int
	MaxAge      time.Duration
	MaxMemory   uint64
	// Root is where /proc and the cgroups are read for limits, if not under "/".
	Root string
}

// spawned reports whether the workers are processes that the pool keeps running.
func (o *Options) spawned() bool { return len(o.Command) > 0 && o.Kind != Exec }

// most returns the most processes that the command may have.
func (o *Options) most(limits container.Limits) int {
	if o.Kind == Background {
		return o.MinWorkers
	}
	return max(o.MinWorkers, cmp.Or(o.MaxWorkers, int(math.Ceil(workersPerCPU*limits.CPUs()))))
}
