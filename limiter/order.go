package limiter

// An Order ranks the waiters of one priority and tenant.
type Order uint8

const (
	// Adaptive is FIFO until that starts losing requests, then LIFO until the
	// overload is over. Under overload FIFO serves only callers who are about to
	// give up, while LIFO alone starves those who wait their turn.
	Adaptive Order = iota
	// FIFO serves the oldest waiter first.
	FIFO
	// LIFO serves the newest waiter first.
	LIFO
)

// Adaptive follows a moving average of the share of requests that are refused,
// timed out or abandoned.
const (
	lossMemory   = 50   // requests: a few impatient callers do not turn the queue
	overloadLoss = 0.10 // above this, newest first
	calmLoss     = 0.01 // below this, oldest first again; the gap prevents flapping
)

// direction says from which end a lane is served.
type direction struct {
	order      Order
	loss       float64
	overloaded bool
}

// record notes how a request ended.
func (d *direction) record(lost bool) {
	switch {
	case lost:
		d.loss += (1 - d.loss) / lossMemory
	case d.loss > calmLoss/lossMemory: // decaying further would end in slow, subnormal numbers
		d.loss -= d.loss / lossMemory
	}
	d.overloaded = d.loss > overloadLoss || d.overloaded && d.loss >= calmLoss
}

func (d *direction) newestFirst() bool {
	return d.order == LIFO || d.order == Adaptive && d.overloaded
}
