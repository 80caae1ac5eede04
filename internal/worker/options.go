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

// Options configures a [Pool], which has either Upstreams or a Command. Unless a
// field says otherwise, zero means no limit.
type Options struct {
	Name      string
	Upstreams []Upstream
	Command   []string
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
	// H2C has every worker spoken to in HTTP/2 without TLS, as an h2c:// upstream is.
	H2C bool

	// The rest is for spawned workers.

	// Reaper starts them, and must be running.
	Reaper *process.Reaper
	// MinWorkers and MaxWorkers bound their count. A zero maximum is taken from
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

func (o *Options) spawned() bool { return len(o.Command) > 0 }

// slots is what a worker in service is given.
func (o *Options) slots() int { return cmp.Or(o.Concurrency, limiter.Unlimited) }

// scaling returns the scaler's options, but for its callbacks.
func (o *Options) scaling(limits container.Limits) scaler.Options {
	s := scaler.Options{
		FixedLimit:  o.Concurrency > 0,
		PerResource: !o.spawned(),
		Interval:    o.ScaleInterval,
		MaxDuration: o.MaxDuration,
	}
	if o.spawned() {
		byCPU := int(math.Ceil(workersPerCPU * limits.CPUs()))
		s.MinWorkers, s.MaxWorkers, s.Steps = o.MinWorkers, max(o.MinWorkers, cmp.Or(o.MaxWorkers, byCPU)), o.Steps
	}
	return s
}
