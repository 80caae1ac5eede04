package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/limiter"
)

// A Refusal is the code of an answer that weir gives in a worker's stead.
type Refusal string

// The refusals. Their statuses and words are in the table below.
const (
	QueueFull        Refusal = "QUEUE_FULL"
	QueueTimeout     Refusal = "QUEUE_TIMEOUT"
	NoWorker         Refusal = "NO_WORKER"
	Aborted          Refusal = "ABORTED"
	WorkerFailed     Refusal = "WORKER_FAILED"
	WorkerTimeout    Refusal = "WORKER_TIMEOUT"
	DeadlineExceeded Refusal = "DEADLINE_EXCEEDED"
	BadRequest       Refusal = "BAD_REQUEST"
	HeadTooLarge     Refusal = "HEAD_TOO_LARGE"
	ClientTimeout    Refusal = "CLIENT_TIMEOUT"
	NotSupported     Refusal = "NOT_SUPPORTED"
)

// Error makes a Refusal the error that leads to it.
func (r Refusal) Error() string { return string(r) }

type problem struct {
	code       Refusal
	status     int    // zero for Options.RejectStatus
	proxyError string // from RFC 9209
	detail     string
}

var problems = [...]problem{
	{QueueFull, 0, "connection_limit_reached", "the service is at its limit and its queue is full"},
	{QueueTimeout, 0, "connection_limit_reached", "the service is at its limit and the request waited too long"},
	{NoWorker, 503, "destination_unavailable", "no worker became ready in time"},
	{Aborted, 503, "destination_unavailable", "the request was aborted by an operator or a shutdown"},
	{WorkerFailed, 502, "connection_terminated", "the worker died or broke the protocol"},
	{WorkerTimeout, 504, "http_response_timeout", "the worker did not answer in time"},
	{DeadlineExceeded, 504, "http_response_timeout", "the request's deadline passed"},
	{BadRequest, 400, "http_request_error", "the request is malformed"},
	{HeadTooLarge, 431, "http_request_error", string(http1.ErrTooLarge)},
	{ClientTimeout, 408, "http_request_error", "the request was sent too slowly"},
	{NotSupported, 501, "http_request_error", "CONNECT is not supported"},
}

// Refusals returns every code.
func Refusals() []Refusal {
	codes := make([]Refusal, len(problems))
	for i, p := range problems {
		codes[i] = p.code
	}
	return codes
}

// problemOf names the failure err. An http1.Error is the client's: those of
// workers are turned into WorkerFailed where they arise.
func (o *Options) problemOf(err error) problem {
	code, named := errors.AsType[Refusal](err)
	malformed, _ := errors.AsType[http1.Error](err)
	switch {
	case named:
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
	var p problem
	for _, p = range &problems {
		if p.code == code {
			break
		}
	}
	p.status = cmp.Or(p.status, o.RejectStatus, http.StatusServiceUnavailable)
	p.detail = cmp.Or(string(malformed), p.detail)
	return p
}

// maxRetryAfter spreads over some seconds the return of clients that were refused together.
const maxRetryAfter = 3

// appendHead appends the head of the answer that tells of p, for a body of that length.
func (p problem) appendHead(dst []byte, length int) []byte {
	dst = strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(p.status), 10)
	dst = appendAll(dst, " ", http.StatusText(p.status), "\r\nContent-Type: application/problem+json\r\nContent-Length: ")
	dst = strconv.AppendInt(dst, int64(length), 10)
	dst = time.Now().UTC().AppendFormat(append(dst, "\r\nDate: "...), http.TimeFormat)
	dst = appendAll(dst, "\r\nCache-Control: no-store\r\nProxy-Status: weir; error=", p.proxyError, `; details="`, string(p.code), `"`)
	if p.status == http.StatusServiceUnavailable || p.status == http.StatusTooManyRequests {
		dst = strconv.AppendInt(append(dst, "\r\nRetry-After: "...), 1+rand.Int64N(maxRetryAfter), 10)
	}
	return append(dst, "\r\n\r\n"...)
}

// appendBody appends p as RFC 9457 has it.
func (p problem) appendBody(dst, requestID []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"status":`...), int64(p.status), 10)
	dst = appendAll(dst, `,"title":"`, http.StatusText(p.status), `","code":"`, string(p.code), `","detail":"`, p.detail, `","request_id":`)
	return append(appendJSON(dst, requestID), "}\n"...)
}

// appendJSON appends text as a JSON string, without allocating if it needs no escapes.
func appendJSON(dst, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' {
			quoted, _ := json.Marshal(string(text)) //nolint:errchkjson // a string cannot fail
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

func appendAll(dst []byte, pieces ...string) []byte {
	for _, piece := range pieces {
		dst = append(dst, piece...)
	}
	return dst
}
