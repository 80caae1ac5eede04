package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

// JobsPath is where a client asks about the job whose id follows it.
const JobsPath = "/.weir/jobs/"

// Jobs has some requests stored, to be run later through [Server.Replay].
type Jobs struct {
	// Store is nil if there are no jobs, and JobsPath is then a path like any other.
	Store JobStore
	// Match lists the requests that become jobs if they prefer respond-async.
	Match []Match
	// Observers are told of the runs of jobs, by the name of their pool.
	Observers map[string]Observer
}

// A JobStore answers in a worker's stead, with a whole HTTP/1.1 message or a
// [Refusal]. It may wait that long for a job to end, unless ctx ends first.
type JobStore interface {
	Submit(ctx context.Context, job Submission, wait time.Duration) (answer io.ReadCloser, err error)
	// Ask takes a request for JobsPath.
	Ask(ctx context.Context, method, id string, wait time.Duration) (answer io.ReadCloser, err error)
}

// A Submission is a request that is to become a job.
type Submission struct {
	Origin      Origin
	Pool, Route string
	// Length is that of the body, or negative if it is not known.
	Length int64
	// Write writes the request as an HTTP/1.1 message, while the client sends it.
	Write func(io.Writer) error
}

// An Origin is who sent a request, from which its forwarding headers follow.
type Origin struct {
	Address string `json:"address"`
	Scheme  string `json:"scheme"`
	Trusted bool   `json:"trusted"`
}

// serveJobs answers a request that submits a job or asks about one, and reports
// whether this was such a request.
func (x *exchange) serveJobs() (taken bool, err error) {
	jobs, h := &x.server.opts.Jobs, &x.request
	var answer io.ReadCloser
	if id, asks := x.jobID(); asks {
		x.client.watch()
		answer, err = jobs.Store.Ask(x.ctx, string(h.Method()), string(id), preferencesOf(h).wait)
	} else if x.submits() {
		if err := x.findRoute(); err != nil {
			return true, err
		}
		answer, err = jobs.Store.Submit(x.ctx, Submission{
			Origin: Origin{Address: x.peer.address, Scheme: x.peer.scheme, Trusted: x.peer.trusted},
			Pool:   x.route.pool, Route: x.route.name, Length: h.Length, Write: x.writeJob,
		}, preferencesOf(h).wait)
	} else {
		return false, nil
	}
	defer x.tick()
	if err != nil {
		return true, err
	}
	defer answer.Close()
	return true, x.relayStored(answer)
}

// jobID reports whether the request asks about a job, and which.
func (x *exchange) jobID() ([]byte, bool) {
	_, path := splitTarget(&x.request)
	id, asks := bytes.CutPrefix(path, []byte(JobsPath))
	return id, asks && x.server.opts.Jobs.Store != nil
}

// submits ignores the preference of a request whose answer could not be given to a later GET.
func (x *exchange) submits() bool {
	h := &x.request
	if h.Lookup(prefer) == nil || !preferencesOf(h).async || string(h.Method()) == "HEAD" || x.upgrades() || x.grpc {
		return false
	}
	return len(x.server.opts.Jobs.Match) > 0 && x.server.jobMatches.first(h) == 0
}

// writeJob writes the request with its id and its time of arrival, and without
// what concerned only the client's wait for this answer.
func (x *exchange) writeJob(w io.Writer) error {
	h := &x.request
	out := appendStoredFields(h.AppendRequestLine(nil), h, h.Length, func(f http1.Field) bool {
		return f.Name == http1.Expect || isDeadline(f.Name) || isPrefer(h, f)
	})
	if !h.Has(http1.Host) { // as HTTP/1.0 allows
		out = append(out, "Host: localhost\r\n"...)
	}
	out = append(x.appendTracing(preferencesOf(h).appendOthers(out)), http1.CRLF...)
	if len(out) > http1.MaxHead {
		return HeadTooLarge
	}
	if _, err := w.Write(out); err != nil {
		return err
	}
	if h.Length != 0 && h.Lists(http1.Expect, "100-continue") {
		x.invite(mustParse(&x.trip.answer, []byte("HTTP/1.1 100 Continue\r\n\r\n")))
	}
	x.body.pace = pace{window: x.server.opts.ClientTimeout}
	for last := h.Length == 0; !last; {
		err := x.readJobPiece()
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return err
		}
		if out = http1.AppendContent(out[:0], h.Length, x.body.piece); last {
			out = http1.AppendEnd(out, h.Length, x.client.trailer())
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	x.client.watch()
	return nil
}

// readJobPiece is readPiece, but a body of unknown length must keep its pace
// too: it is no conversation, and it takes room in the store.
func (x *exchange) readJobPiece() (err error) {
	b, start := &x.body, time.Now()
	if by := b.pace.by(start); !by.IsZero() {
		late := time.AfterFunc(by.Sub(start), func() { x.stop(ClientTimeout) })
		defer func() {
			if !late.Stop() || !b.pace.keptUp(time.Since(start), len(b.piece)) && err == nil {
				x.stop(ClientTimeout) // now, so that the timer meets no reused exchange
				err = ClientTimeout
			}
		}()
	}
	b.piece, err = x.client.read(b.piece[:0], time.Time{})
	if errors.Is(err, sock.ErrWoken) {
		return x.cause()
	}
	return err
}

// relayStored passes on a JobStore's answer.
func (x *exchange) relayStored(answer io.Reader) error {
	m, head := storedMessage{in: bufio.NewReader(answer)}, &x.trip.answer
	head.Reset(http1.Answer)
	if m.readHead(head.Feed) != nil {
		return JobsFailed
	}
	if !head.Bodiless(&x.request) {
		m.body.Reset(http1.Answer, head.Length)
	}
	x.record.Status = head.Status
	x.client.head(head)
	for piece := []byte(nil); ; x.client.flush() {
		var err error
		piece, err = m.read(piece[:0])
		x.client.content(piece)
		switch {
		case errors.Is(err, io.EOF):
			x.client.end(&m.body.Trailer)
			return nil
		case err != nil:
			return JobsFailed
		case x.brokenOff() != nil:
			return x.cause()
		}
	}
}
