package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
)

// JobHeader marks an answer about a job, and so tells a worker's own 202 or 404 from weir's.
const JobHeader = "Weir-Job"

// JobsRoute is the route under which the runs of jobs are logged and counted,
// since their waits would drown those of live requests.
const JobsRoute = "(jobs)"

// ErrInterrupted means that a replay gave no answer, through no fault of the job's.
var ErrInterrupted = errors.New("the job was interrupted")

// A Replay is one run of a job.
type Replay struct {
	// Origin and Request are those of the job's [Submission].
	Origin  Origin
	Request io.Reader
	// Started is called when the job has a slot.
	Started func()
	// Answer returns where to write an answer, as an HTTP/1.1 message. A second
	// call voids the first answer, which was cut. If a write fails with a
	// [Refusal], that becomes the answer.
	Answer func() io.Writer
}

// An Outcome is how a [Replay] went.
type Outcome struct {
	// Failed says that the answer is a 5xx, the worker's or weir's.
	Failed bool
	// Retries is how often such a job may be run again.
	Retries int
}

// Replay runs a job once. It waits for a slot behind all live requests, for as
// long as it takes; the end of ctx is the client's leaving. Unless it returns an
// error it has written a whole answer.
func (s *Server) Replay(ctx context.Context, job Replay) (outcome Outcome, err error) {
	s.replays.Add(1)
	defer s.replays.Add(-1)
	r := &replay{Replay: job, request: storedMessage{in: bufio.NewReader(job.Request)}}
	x := &r.x
	x.init(s, r)
	x.begin(&peer{address: job.Origin.Address, scheme: job.Origin.Scheme, trusted: job.Origin.Trusted})
	defer context.AfterFunc(ctx, func() { x.stop(errGone) })()

	if err := r.request.readHead(x.request.Feed); err != nil {
		return Outcome{}, err
	}
	r.request.body.Reset(http1.Request, x.request.Length)
	if err = x.findRoute(); err == nil { // the routes may have changed since the job came
		outcome.Retries = x.route.Retries
		x.route = x.route.forJobs(s.opts.Jobs.Observers[x.route.pool])
		if err = r.run(); !x.record.Admitted || errors.Is(err, errUnsent) {
			x.body.ahead.free(&s.budget)
			return Outcome{}, cmp.Or(r.unread, ErrInterrupted)
		}
	}
	if _, refused := errors.AsType[Refusal](r.unwritten); refused {
		err, outcome.Retries = r.unwritten, 0
	}
	if err != nil { // what there is of an answer gives way to a refusal
		x.record.Status, x.record.Refusal = 0, ""
	}
	x.finish(err)
	switch {
	case r.unread != nil, r.unwritten != nil:
		return Outcome{}, cmp.Or(r.unread, r.unwritten)
	case x.record.Status == StatusClientLeft && err != nil, x.record.Refusal == Aborted:
		return Outcome{}, ErrInterrupted
	}
	outcome.Failed = x.record.Status >= http.StatusInternalServerError
	return outcome, nil
}

// forJobs returns the route as it applies to a job, whose retries are its store's.
func (r route) forJobs(observer Observer) *route {
	r.name, r.observer = JobsRoute, observer
	r.Priority, r.PriorityHeader, r.Bypass, r.Retries = limiter.Background, "", nil, 0
	return &r
}

// A replay is the client of a job's exchange.
type replay struct {
	Replay
	x       exchange
	request storedMessage
	answer  io.Writer
	length  int64 // of the answer's body, as it is stored

	unread, unwritten error // the store's failures
}

// run is serve with no deadline, since nobody is waiting. It reads no body until
// there is a slot, so that a backlog takes none of the live requests' buffers.
func (r *replay) run() error {
	x := &r.x
	slot, err := x.admit()
	if err != nil {
		return err
	}
	r.Started()
	x.arrived = x.now
	if err := x.readAhead(); err != nil {
		slot.Finish(limiter.Result{Outcome: limiter.Unmeasured})
		return err
	}
	return x.trip.run(slot)
}

func (r *replay) read(dst []byte, _ time.Time) ([]byte, error) {
	dst, err := r.request.read(dst)
	if err != nil && !errors.Is(err, io.EOF) {
		r.unread, err = err, errGone
	}
	return dst, err
}

func (r *replay) trailer() *http1.Head { return &r.request.body.Trailer }

func (r *replay) head(answer *http1.Head) {
	if answer.Status < http.StatusOK {
		return
	}
	r.answer, r.unwritten, r.length = r.Answer(), nil, max(answer.Length, http1.Chunked)
	if answer.Bodiless(&r.x.request) {
		r.length = max(r.length, 0)
	}
	head := appendStoredFields(answer.AppendStatusLine(nil), answer, r.length, func(f http1.Field) bool {
		return bytes.EqualFold(answer.Key(f), []byte(JobHeader))
	})
	r.write(append(head, JobHeader+": done\r\n\r\n"...))
}

func (r *replay) content(p []byte) {
	if r.length == http1.Chunked {
		p = http1.AppendContent(nil, r.length, p)
	}
	r.write(p)
}

func (r *replay) end(trailer *http1.Head) { r.write(http1.AppendEnd(nil, r.length, trailer)) }

func (r *replay) write(p []byte) {
	if r.unwritten == nil {
		if _, r.unwritten = r.answer.Write(p); r.unwritten != nil {
			r.x.stop(errGone)
		}
	}
}

// A store stages nothing, has no socket, and never leaves.
func (*replay) flush()                             {}
func (*replay) deliver()                           {}
func (*replay) cut()                               {}
func (*replay) passUp(worker.Conn) (int64, []byte) { return 0, nil }
func (*replay) passDown(worker.Conn, *http1.Body)  {}
func (*replay) tunnel(sock.Stream)                 {}
func (*replay) present() bool                      { return true }
func (*replay) watch()                             {}
func (*replay) unwatch()                           {}
func (*replay) wake()                              {}
