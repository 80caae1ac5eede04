package worker

import (
	"math"
	"math/rand/v2"
	"time"
)

// jitter is the most by which a worker's allowance falls short of the settings,
// so that workers which started together are not recycled together.
const jitter = 0.1

// An allowance is what one worker may use before it is replaced. Zero is no limit.
type allowance struct {
	requests int64
	age      time.Duration
	memory   uint64
}

func (o *Options) allowance() allowance {
	share := 1 - jitter*rand.Float64()
	return allowance{
		requests: int64(math.Ceil(share * float64(o.MaxRequests))),
		age:      time.Duration(share * float64(o.MaxAge)),
		memory:   uint64(share * float64(o.MaxMemory)),
	}
}

// wear returns the allowance that a ready worker has used up, if any.
func (p *Pool) wear(w *Worker) Reason {
	switch {
	case w.allowance.requests > 0 && w.requests.Load() >= w.allowance.requests:
		return MaxRequests
	case w.allowance.memory > 0 && w.memory > w.allowance.memory && w.worked(): // else the next would be no smaller
		return MaxMemory
	case p.expired(w.born, w.allowance.age):
		return MaxAge
	}
	return ""
}
