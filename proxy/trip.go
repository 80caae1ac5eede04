package proxy

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
)

// The failures of a trip after which the request may queue again.
var (
	errUnsent  = errors.New("no byte reached the worker")
	errDropped = errors.New("a live worker dropped a request that is safe to repeat")
)

// A trip is one attempt to have a worker answer the exchange's request.
type trip struct {
	*exchange
	out        []byte // for the worker
	answer     http1.Head
	answerBody http1.Body
	lull       lull
	leg
}

// leg is the part of a trip that starts from zero each time.
type leg struct {
	slot     lease
	conn     worker.Conn
	upload   *upload   // nil if the request went in one write
	unwanted time.Time // when the worker was found working for nobody
	result   limiter.Result
	reusable bool // conn is fit for another request
}

// run sends the request, relays the answer, and releases the slot.
func (t *trip) run(slot lease) (err error) {
	t.leg = leg{slot: slot, result: limiter.Result{Outcome: limiter.Unmeasured}}
	t.record.Admitted = true
	defer func() { t.release(err) }()

	if err := t.connect(); err != nil {
		return err
	}
	if t.route.Release == ReleaseBefore {
		slot.Detach()
	}
	if err := t.send(); err != nil {
		return err
	}
	if err := t.awaitAnswer(); err != nil {
		return err
	}
	if t.route.Release == ReleaseHeaders {
		slot.Detach()
	}
	return t.relayAnswer()
}

func (t *trip) connect() (err error) {
	t.conn, err = t.slot.Value.Connect(t.ctx, t.now, t.repeatable())
	t.wakeOnStop(t.conn)
	if cause := t.cause(); cause != nil {
		t.reusable = true
		return cause
	}
	if err != nil {
		t.slot.Value.Unreachable(err)
		return errUnsent
	}
	return nil
}

// release gives back the connection and then the slot, so that the next holder
// of the slot finds the connection.
func (t *trip) release(err error) {
	if t.upload != nil {
		t.upload.halt()
		t.result.Paused += t.upload.waited
		t.reusable = t.reusable && t.upload.whole
	}
	took := t.tick()
	if err != nil && errors.Is(err, errUnsent) {
		t.record.Waited += took
	} else {
		t.record.Service += max(0, took-t.result.Paused)
	}
	if t.conn != nil {
		t.wakeOnStop(nil)
		if t.reusable {
			t.slot.Value.Keep(t.conn, t.now)
		} else {
			t.conn.Close()
		}
	}
	t.slot.Finish(t.result)
}

// awaitAnswer reads up to the head of the final answer, and passes interim ones on.
func (t *trip) awaitAnswer() error {
	for {
		if err := t.readHead(); err != nil {
			return err
		}
		switch status := t.answer.Status; {
		case status >= 200, status == 101:
			return nil
		case t.answered():
		case status == 100:
			t.invite(&t.answer)
		default:
			t.informed = true
			t.client.head(&t.answer)
			t.client.flush()
		}
	}
}

func (t *trip) readHead() error {
	t.answer.Reset(http1.Answer)
	for {
		if cause := t.cause(); cause != nil && !t.carryOn(cause) {
			return cause
		}
		if t.onAbort() != Finish && !t.upload.running() {
			t.client.watch()
		}
		by, kill := t.patience()
		p, err := t.conn.Peek(by)
		switch {
		case err == nil:
		case errors.Is(err, sock.ErrWoken):
			continue
		case errors.Is(err, sock.ErrTimeout) && kill:
			t.slot.Value.Abandoned()
			return t.cause()
		case errors.Is(err, sock.ErrTimeout):
			t.slot.Value.Hung()
			return t.fail(WorkerTimeout, err)
		default:
			return t.dropped(err)
		}
		n, done, err := t.answer.Feed(p)
		t.conn.Discard(n)
		if err != nil {
			return t.fail(WorkerFailed, err)
		}
		if done {
			return nil
		}
	}
}

// onAbort passes on every cancellation to those known to heed it: gRPC servers, and commands.
func (t *trip) onAbort() OnAbort {
	if t.grpc || t.slot.Value.Cancels() {
		return Cancel
	}
	return t.route.OnAbort
}

// carryOn deals with a request that was stopped before its answer began. It tells
// the client, if it is there, and reports whether to wait for the worker all the same.
func (t *trip) carryOn(cause error) bool {
	if t.unwanted.IsZero() {
		t.unwanted = time.Now()
		t.result.Abandoned = true
	}
	if !t.answered() {
		if t.refuse(cause); t.answered() {
			t.client.deliver()
		}
	}
	return t.onAbort() != Cancel && !t.server.aborted.Load()
}

// patience returns how long to wait for the answer, and whether Kill is what limits it.
func (t *trip) patience() (by time.Time, kill bool) {
	policy := t.route
	switch {
	case t.upload == nil:
		by = after(t.now, policy.Timeout)
	case !t.upload.running():
		by = after(t.upload.ended, policy.Timeout)
	}
	if t.onAbort() == Kill && !t.unwanted.IsZero() {
		if limit := t.unwanted.Add(policy.StopTimeout); by.IsZero() || limit.Before(by) {
			return limit, true
		}
	}
	return by, false
}

// dropped judges a connection that ended before its answer.
func (t *trip) dropped(err error) error {
	survived := t.slot.Value.Survived() // asked in any case, so that a dying worker gets no more
	if cause := t.cause(); cause != nil {
		return cause // the worker may only have noticed the same
	}
	if survived && t.repeatable() && t.client.present() {
		t.result.Outcome = limiter.Failed
		return errDropped
	}
	return t.fail(WorkerFailed, err)
}

// fail puts err down to the worker. The client hears only the code, and what of
// err is meant for it.
func (t *trip) fail(code Refusal, err error) error {
	t.result.Outcome = limiter.Failed
	t.warnFailure(code, err)
	if told, ok := errors.AsType[public](err); ok {
		return errors.Join(code, told)
	}
	return code
}
