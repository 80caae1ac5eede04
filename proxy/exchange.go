package proxy

import (
	"bytes"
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
	// admission is the same for every request, but for how long it has waited.
	admission limiter.Request

	request http1.Head
	body    requestBody
	trip    trip
	refusal refusalText
	interruption
	progress
}

// progress is the part of an exchange that starts from zero for each request.
type progress struct {
	peer     *peer
	id       [32]byte // made when first asked for
	arrived  time.Time
	now      time.Time // the clock as last read
	deadline time.Time // zero if there is none
	retries  int       // made so far
	bypassed bool
	invited  bool // the client has had its 100 Continue
	informed bool // the client has seen an interim answer of a worker's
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
	x.progress = progress{peer: from, arrived: now, now: now}
	x.request.Reset(http1.Request)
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
	s := x.server
	if s.aborted.Load() {
		return lease{}, Aborted
	}
	if slot, ok := x.bypass(); ok {
		return slot, nil
	}
	admission := x.admission
	if x.record.Admitted { // it comes back, to the front and with its first timeout
		admission.Waited = max(x.record.Waited, 1)
	}
	slot, err := s.slots.AcquireWith(x.ctx, admission)
	if err == nil {
		x.now = x.now.Add(slot.Waited - admission.Waited)
		x.record.Waited = slot.Waited
		return slot, nil
	}
	x.record.Waited += x.tick()
	if errors.Is(err, limiter.ErrQueueTimeout) && s.slots.Stats().Resources == 0 {
		err = NoWorker
	}
	return lease{}, err
}

// maxBypassed is enough for an app's own probes, and too few to overload it.
const maxBypassed = 4

// bypass gets a worker for one of Options.Bypass without a slot. Past the cap,
// or with no worker ready, such a request queues like any other.
func (x *exchange) bypass() (lease, bool) {
	s := x.server
	if len(s.bypass) == 0 {
		return lease{}, false
	}
	path, _, _ := bytes.Cut(x.request.Target(), []byte("?"))
	x.bypassed = x.bypassed || s.bypass[string(path)] && s.bypassed.TryAcquire(1)
	if !x.bypassed {
		return lease{}, false
	}
	slot, err := s.slots.Borrow(x.admission.Cancel)
	return slot, err == nil
}

// repeatable reports whether the request could be sent again, should a worker drop it.
func (x *exchange) repeatable() bool {
	switch string(x.request.Method()) {
	case "GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE":
		return x.retries < x.server.opts.Retries && x.body.atHand && !x.informed
	}
	return false
}

// finish ends the exchange, with the error that reading or serving it gave. It
// reports whether x may be used again.
func (x *exchange) finish(err error) (reusable bool) {
	x.body.ahead.free(&x.server.budget)
	if x.bypassed {
		x.server.bypassed.Release(1)
	}
	if err != nil && !x.answered() {
		x.refuse(err)
	}
	whole := err == nil || x.record.Refusal != ""
	if !x.answered() {
		x.record.Status = StatusClientLeft
	}
	x.server.observer.Observe(x.record)
	if whole {
		x.client.deliver()
	} else {
		x.client.cut()
	}
	x.client.unwatch()
	return x.stopDeadline() && x.cause() == nil
}

// answered reports whether the client has been given a final head.
func (x *exchange) answered() bool { return x.record.Status != 0 }

// refusalText is where a refusal is put together.
type refusalText struct {
	head       http1.Head
	text, body []byte
}

// refuse stages the answer that tells of err, unless the client has left.
func (x *exchange) refuse(err error) {
	if errors.Is(err, errEnded) || errors.Is(err, errGone) {
		return
	}
	p, r := x.server.opts.problemOf(err), &x.refusal
	r.body = p.appendBody(r.body[:0], x.requestID())
	r.text = p.appendHead(r.text[:0], len(r.body))
	x.record.Status, x.record.Refusal = p.status, p.code
	x.client.head(x.ownHead(r.text))
	x.client.content(r.body)
	x.client.end(nil)
}

// ownHead parses the head of an answer that weir has written itself.
func (x *exchange) ownHead(text []byte) *http1.Head {
	head := &x.refusal.head
	head.Reset(http1.Answer)
	if _, _, err := head.Feed(text); err != nil {
		panic(err)
	}
	return head
}
