package worker

import (
	"math"
	"sync"

	"github.com/weir/weir/internal/container"
	"github.com/weir/weir/internal/process"
)

// A Ledger keeps several pools from counting on the same spare memory. The
// container tells what is in use; the ledger adds what each pool's newest
// processes have yet to take. The zero value is ready for use.
type Ledger struct {
	measuring sync.Mutex // guards census, which is slow
	census    process.Census

	mu    sync.Mutex
	spare int64
	known bool
	owed  map[*Pool]int64
}

// measure reads the processes' memory, and notes what is spare.
func (l *Ledger) measure(limits container.Limits) process.Usage {
	l.measuring.Lock()
	defer l.measuring.Unlock()
	usage := l.census.Take()
	spare, known := limits.Spare()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare, l.known = spare, known
	return usage
}

// fit notes that p has count processes, which hold so many bytes and will grow to
// each. It returns how many p has room for in all.
func (l *Ledger) fit(p *Pool, count int, held, each uint64) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.known || each == 0 {
		return math.MaxInt
	}
	if l.owed == nil {
		l.owed = map[*Pool]int64{}
	}
	l.owed[p] = max(0, int64(count)*int64(each)-int64(held))
	room := l.spare + int64(held)
	for other, owed := range l.owed {
		if other != p {
			room -= owed
		}
	}
	return int(max(0, room) / int64(each))
}

// credit notes that a process has ended, ahead of the next measurement.
func (l *Ledger) credit(held uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare += int64(held)
}
