package proxy

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
)

type lease = limiter.Lease[*worker.Worker]

// An exchange is one request and its answer. Exchanges are reused, with all the
// memory that they have grown, so that a request allocates nothing.
type exchange struct {
	server *Server
	client client
	// admission keeps the callbacks that every request passes to the limiter.
	admission limiter.Request

	request http1.Head
	body    requestBody
	trip    trip
	interruption
	progress
}

// progress is the part of an exchange that starts from zero for each request.
type progress struct {
	peer     *peer
	route    *route // the server's nowhere until one is found
	grpc     bool
	charged  int      // to the budget for heads
	id       [32]byte // made when first asked for
	arrived  time.Time
	now      time.Time // the clock as last read
	deadline time.Time // zero if there is none
	retries  int       // made so far
	bypassed bool
	invited  bool // the client has had its 100 Continue
	informed bool // the client has seen an interim answer of a worker's
	over     bool // nothing is left but to deliver the answer
	record   Record
}

func (x *exchange) init(s *Server, c client) {
	x.server, x.client, x.trip.exchange = s, c, x
	x.admission = limiter.Request{Cancel: x.stop, OnWait: c.watch}
	x.interruption.init()
}

// begin readies x for a request whose first bytes have just come.
func (x *exchange) begin(from *peer) {
	now := time.Now()
	x.progress = progress{peer: from, route: x.server.nowhere, arrived: now, now: now}
	x.request.Reset(http1.Request)
}

// feedHead is Feed for the request's head, within the budget for large ones.
func (x *exchange) feedHead(p []byte) (n int, done bool, err error) {
	x.server.budget.growHead(&x.request, p)
	n, done, err = x.request.Feed(p)
	if excess := x.request.Size() - smallBuffer; excess > x.charged {
		if x.server.budget.heads.Add(int64(excess-x.charged)) > headBudget && err == nil {
			err = BuffersFull
		}
		x.charged = excess
	}
	return n, done, err
}

// tick brings x.now up to date, and returns by how much.
func (x *exchange) tick() time.Duration {
	passed := time.Since(x.now)
	x.now = x.now.Add(passed)
	return passed
}

// serve decides the fate of x.request.
func (x *exchange) serve() error {
	if string(x.request.Method()) == "CONNECT" {
		return NotSupported
	}
	if x.server.opts.Jobs.Store != nil {
		if taken, err := x.serveJobs(); taken {
			return err
		}
	}
	if err := x.findRoute(); err != nil {
		return err
	}
	if err := x.startDeadline(); err != nil {
		return err
	}
	if err := x.readAhead(); err != nil {
		return err
	}
	for {
		slot, err := x.admit()
		if err != nil {
			return err
		}
		switch err := x.trip.run(slot); {
		case errors.Is(err, errUnsent):
		case errors.Is(err, errDropped):
			x.retries++
		default:
			return err
		}
	}
}

// admit waits for a slot.
func (x *exchange) admit() (lease, error) {
	if cause := x.cause(); cause != nil {
		return lease{}, cause
	}
	if slot, ok := x.bypass(); ok {
		return slot, nil
	}
	admission, slots := x.classify(), x.route.slots
	if x.record.Admitted { // it comes back, to the front and with its first timeout
		admission.Waited = max(x.record.Waited, 1)
	}
	slot, err := slots.AcquireWith(x.ctx, admission)
	if err == nil {
		x.now = x.now.Add(slot.Waited - admission.Waited)
		x.record.Waited = slot.Waited
		return slot, nil
	}
	x.record.Waited += x.tick()
	if errors.Is(err, limiter.ErrQueueTimeout) && slots.Stats().Resources == 0 {
		err = NoWorker
	}
	return lease{}, err
}

// repeatable reports whether the request could be sent again, should a worker drop it.
func (x *exchange) repeatable() bool {
	switch string(x.request.Method()) {
	case "GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE":
		return x.retries < x.route.Retries && x.body.atHand && !x.informed
	}
	return false
}

// finish ends the exchange, with the error that reading or serving it gave. It
// reports whether x may be used again.
func (x *exchange) finish(err error) (reusable bool) {
	x.body.ahead.free(&x.server.budget)
	if x.bypassed {
		x.route.bypassed.Release(1)
	}
	if x.charged > 0 {
		defer x.server.budget.heads.Add(-int64(x.charged))
	}
	if err != nil && !x.answered() {
		x.refuse(err)
	}
	whole := err == nil || x.record.Refusal != "" || x.endCall(err)
	if !x.answered() {
		x.record.Status = StatusClientLeft
	}
	x.route.observer.Observe(x.record)
	if x.server.opts.AccessLog != nil {
		x.logAccess()
	}
	if x.over = true; whole {
		x.client.deliver()
	} else {
		x.client.cut()
	}
	x.client.unwatch()
	return x.stopDeadline() && x.cause() == nil
}

// trim lets go of the memory that only a large request needed, before x is kept for another.
func (x *exchange) trim() {
	b := &x.server.budget
	x.body.piece, x.trip.out = b.shrink(x.body.piece), b.shrink(x.trip.out)
	b.shrinkHead(&x.request)
	b.shrinkHead(&x.trip.answer)
}

// answered reports whether the client has been given a final head.
func (x *exchange) answered() bool { return x.record.Status != 0 }
