package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/proxy"
)

// Submit stores a job and answers 202, or with the job's own answer if that comes within wait.
func (q *Queue) Submit(ctx context.Context, s proxy.Submission, wait time.Duration) (io.ReadCloser, error) {
	if s.Length > q.store.size-q.store.used.Load() { // before the client is asked for the body
		return nil, q.refusal(errFull)
	}
	request := q.store.draft(q.store.size)
	err := s.Write(requestWriter{q, request})
	if err != nil {
		request.discard()
		return nil, err
	}
	job, r := newID(), record{lineName: lineName{s.Pool, s.Route}, Origin: s.Origin, Message: request.message}
	if err = request.sync(); err == nil {
		err = q.store.add(job, r)
	}
	if err != nil {
		request.discard()
		return nil, q.refusal(err)
	}
	q.count(r, 1)

	if wait > 0 {
		if answer, ended, _ := q.await(ctx, job, wait); ended {
			_ = q.replace(job, nil) // nobody has the id, so nobody could ask again; or else it expires
			return answer, nil
		}
	}
	return q.pending(job, r, "Preference-Applied: respond-async\r\n"), nil
}

// A requestWriter keeps the store's errors apart from those of the client.
type requestWriter struct {
	queue *Queue
	*draft
}

func (w requestWriter) Write(p []byte) (int, error) {
	n, err := w.draft.Write(p)
	return n, w.queue.refusal(err)
}

// Ask answers a GET with the job's answer, or 202 while there is none, and a DELETE with 204.
func (q *Queue) Ask(ctx context.Context, method, text string, wait time.Duration) (io.ReadCloser, error) {
	job, ok := parseID(text)
	switch {
	case !ok:
		return nil, proxy.NoJob
	case method == http.MethodGet, method == http.MethodHead:
		answer, _, err := q.await(ctx, job, wait)
		return answer, q.refusal(err)
	case method == http.MethodDelete:
		return ownAnswer(http.StatusNoContent, "", ""), q.refusal(q.replace(job, nil))
	}
	return ownAnswer(http.StatusMethodNotAllowed, "Allow: GET, HEAD, DELETE\r\nContent-Length: 0\r\n", ""), nil
}

// await returns the job's answer, or 202 if it has not ended within wait.
func (q *Queue) await(ctx context.Context, job id, wait time.Duration) (answer io.ReadCloser, ended bool, err error) {
	changed, unwatch := q.watch(job) // before the reading, so that no end is missed
	defer unwatch()
	r, err := q.store.get(job)
	if err == nil && !r.ended() && wait > 0 {
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		case <-q.halted:
		}
		r, err = q.store.get(job)
	}
	switch {
	case err != nil:
		return nil, false, err
	case !r.ended():
		return q.pending(job, r, ""), false, nil
	}
	if answer, err = q.store.open(r.Message); err != nil {
		if _, gone := q.store.get(job); gone != nil { // its file went with it just now
			err = gone
		}
	}
	return answer, err == nil, err
}

func (q *Queue) watch(job id) (changed chan struct{}, unwatch func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	changed = make(chan struct{})
	q.watchers[job] = append(q.watchers[job], changed)
	return changed, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.watchers[job] = slices.DeleteFunc(q.watchers[job], func(c chan struct{}) bool { return c == changed }); len(q.watchers[job]) == 0 {
			delete(q.watchers, job)
		}
	}
}

// pending returns the 202 for a job that has not ended, with more fields.
func (q *Queue) pending(job id, r record, fields string) io.ReadCloser {
	state := "waiting"
	q.mu.Lock()
	if t := q.line(r.lineName).taken[job]; t != nil && t.phase == running {
		state = "running"
	}
	q.mu.Unlock()
	body := fmt.Sprintf(`{"id":"%s","state":"%s","accepted":"%s","failures":%d}`+"\n", job, state, job.accepted().UTC().Format(time.RFC3339), r.Failures)
	fields += fmt.Sprintf("Location: %s%s\r\n%s: %s\r\nRetry-After: 1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n",
		proxy.JobsPath, job, proxy.JobHeader, state, len(body))
	return ownAnswer(http.StatusAccepted, fields, body)
}

func ownAnswer(status int, fields, body string) io.ReadCloser {
	return io.NopCloser(strings.NewReader(fmt.Sprintf("HTTP/1.1 %d %s\r\nDate: %s\r\nCache-Control: no-store\r\n%s\r\n%s",
		status, http.StatusText(status), time.Now().UTC().Format(http.TimeFormat), fields, body)))
}

// refusal returns what a client is told of the store's error. The cause goes to the log.
func (q *Queue) refusal(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNoJob):
		return proxy.NoJob
	case noRoom(err):
		q.complain("the job store has no room", err)
		return proxy.JobsFull
	}
	q.complain("the job store has failed", err)
	return proxy.JobsFailed
}
