package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/limiter"
)

// A Refusal is the code of an answer that weir gives in a worker's stead.
type Refusal string

// The refusals. Their statuses and words are in the table below.
const (
	QueueFull          Refusal = "QUEUE_FULL"
	QueueTimeout       Refusal = "QUEUE_TIMEOUT"
	TenantLimit        Refusal = "TENANT_LIMIT"
	NoRoute            Refusal = "NO_ROUTE"
	NoWorker           Refusal = "NO_WORKER"
	Aborted            Refusal = "ABORTED"
	WorkerFailed       Refusal = "WORKER_FAILED"
	WorkerTimeout      Refusal = "WORKER_TIMEOUT"
	DeadlineExceeded   Refusal = "DEADLINE_EXCEEDED"
	BadRequest         Refusal = "BAD_REQUEST"
	HeadTooLarge       Refusal = "HEAD_TOO_LARGE"
	ClientTimeout      Refusal = "CLIENT_TIMEOUT"
	NotSupported       Refusal = "NOT_SUPPORTED"
	TooManyConnections Refusal = "TOO_MANY_CONNECTIONS"
	BuffersFull        Refusal = "BUFFERS_FULL"
	JobsFull           Refusal = "JOBS_FULL"
	JobsFailed         Refusal = "JOBS_FAILED"
	NoJob              Refusal = "NO_JOB"
)

// Error makes a Refusal the error that leads to it.
func (r Refusal) Error() string { return string(r) }

type problem struct {
	code       Refusal
	status     int // zero for Policy.RejectStatus
	grpc       int
	proxyError string // from RFC 9209
	detail     string
}

var problems = [...]problem{
	{QueueFull, 0, 14, "connection_limit_reached", "the service is at its limit and its queue is full"},
	{QueueTimeout, 0, 14, "connection_limit_reached", "the service is at its limit and the request waited too long"},
	{TenantLimit, 429, 8, "http_request_denied", "this tenant has as many requests running as it may"},
	{NoRoute, 404, 12, "destination_not_found", "no pool takes this request"},
	{NoWorker, 503, 14, "destination_unavailable", "no worker became ready in time"},
	{Aborted, 503, 14, "destination_unavailable", "the request was aborted by an operator or a shutdown"},
	{WorkerFailed, 502, 14, "connection_terminated", "the worker died or broke the protocol"},
	{WorkerTimeout, 504, 4, "http_response_timeout", "the worker did not answer in time"},
	{DeadlineExceeded, 504, 4, "http_response_timeout", "the request's deadline passed"},
	{BadRequest, 400, 13, "http_request_error", "the request is malformed"},
	{HeadTooLarge, 431, 8, "http_request_error", string(http1.ErrTooLarge)},
	{ClientTimeout, 408, 4, "http_request_error", "the request was sent too slowly"},
	{NotSupported, 501, 12, "http_request_error", "CONNECT is not supported"},
	{TooManyConnections, 503, 14, "connection_limit_reached", "the proxy has as many connections and streams as it may"},
	{BuffersFull, 503, 14, "proxy_internal_response", "the proxy has no room for another head over 8 KiB"},
	{JobsFull, 503, 14, "proxy_internal_response", "the job store, or its disk, has no room for this"},
	{JobsFailed, 500, 13, "proxy_internal_error", "the job store cannot be read or written"},
	{NoJob, 404, 5, "proxy_internal_response", "there is no such job: it may have expired or been deleted"},
}

// Refusals returns every code.
func Refusals() []Refusal {
	codes := make([]Refusal, len(problems))
	for i, p := range problems {
		codes[i] = p.code
	}
	return codes
}

// A public error has words for the client.
type public interface {
	error
	Public() string
}

// problemOf names the failure err. An http1.Error is the client's: those of
// workers are turned into WorkerFailed where they arise.
func problemOf(err error, rejectStatus int) problem {
	code, named := errors.AsType[Refusal](err)
	malformed, _ := errors.AsType[http1.Error](err)
	switch {
	case named:
	case errors.Is(err, limiter.ErrTenantLimit):
		code = TenantLimit
	case errors.Is(err, limiter.ErrQueueFull):
		code = QueueFull
	case errors.Is(err, limiter.ErrQueueTimeout):
		code = QueueTimeout
	case malformed == http1.ErrTooLarge:
		code = HeadTooLarge
	case malformed == http1.ErrVersion, malformed == http1.ErrCoding:
		code = NotSupported
	case malformed != "":
		code = BadRequest
	default: // what else ends a request is an abort's cause
		code = Aborted
	}
	p := problems[slices.IndexFunc(problems[:], func(p problem) bool { return p.code == code })]
	p.status = cmp.Or(p.status, rejectStatus, http.StatusServiceUnavailable)
	p.detail = cmp.Or(string(malformed), p.detail)
	if told, ok := errors.AsType[public](err); ok {
		p.detail = told.Public()
	}
	return p
}
