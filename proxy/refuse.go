package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/http1"
)

// maxRetryAfter spreads over some seconds the return of clients that were refused together.
const maxRetryAfter = 3

// refusalText is where refusals are put together. Under overload the same one is
// made again and again, so it keeps the heads.
type refusalText struct {
	heads [maxRetryAfter]struct {
		http1.Head
		says notice
	}
	body []byte
}

// A notice is all that the head of a refusal depends on.
type notice struct {
	problem
	inGRPC             bool
	length, retryAfter int
	date               int64
}

// refuse stages the answer that tells of err, unless the client has left.
func (x *exchange) refuse(err error) {
	if left(err) {
		return
	}
	r, ok := x.server.refusals.Get().(*refusalText)
	if !ok {
		r = new(refusalText)
	}
	defer x.server.refusals.Put(r)
	p := problemOf(err, x.route.RejectStatus)
	if r.body = r.body[:0]; !x.grpc {
		r.body = p.appendBody(r.body, x.requestID())
	}
	n := notice{p, x.grpc, len(r.body), 1 + rand.IntN(maxRetryAfter), x.now.Unix()}
	head := &r.heads[n.retryAfter-1]
	if head.says != n {
		head.says = n
		mustParse(&head.Head, n.appendHead(make([]byte, 0, 512)))
	}
	x.record.Status, x.record.Refusal = p.status, p.code
	x.client.head(&head.Head)
	x.client.content(r.body)
	x.client.end(nil)
}

func left(err error) bool { return errors.Is(err, errEnded) || errors.Is(err, errGone) }

// endCall ends a gRPC answer that err has cut short with the status that tells of
// err, and reports whether it could. A reset stream would say only "internal error".
func (x *exchange) endCall(err error) bool {
	if !x.grpc || left(err) || !isGRPC(string(x.trip.answer.Lookup("content-type"))) {
		return false
	}
	status := problemOf(err, x.route.RejectStatus).appendGRPC([]byte("HTTP/1.1 200 OK"))
	x.client.end(mustParse(new(http1.Head), status))
	return true
}

// mustParse reads the head of an answer that weir has written itself.
func mustParse(head *http1.Head, text []byte) *http1.Head {
	head.Reset(http1.Answer)
	if _, _, err := head.Feed(text); err != nil {
		panic(err)
	}
	return head
}

func (n notice) appendHead(dst []byte) []byte {
	if n.inGRPC {
		return n.appendGRPC(append(dst, "HTTP/1.1 200 OK\r\nContent-Type: application/grpc\r\nContent-Length: 0"...))
	}
	dst = fmt.Appendf(dst, "HTTP/1.1 %d %s\r\nContent-Type: application/problem+json\r\nContent-Length: %d\r\nDate: %s\r\nCache-Control: no-store",
		n.status, http.StatusText(n.status), n.length, time.Unix(n.date, 0).UTC().Format(http.TimeFormat))
	if n.status == http.StatusServiceUnavailable || n.status == http.StatusTooManyRequests {
		dst = fmt.Appendf(dst, "\r\nRetry-After: %d", n.retryAfter)
	}
	return n.appendEnd(dst)
}

// appendGRPC ends a head, or a trailer, with p as a gRPC status.
func (p problem) appendGRPC(dst []byte) []byte {
	return p.appendEnd(fmt.Appendf(dst, "\r\nGrpc-Status: %d\r\nGrpc-Message: %s: %s", p.grpc, p.code, p.detail))
}

func (p problem) appendEnd(dst []byte) []byte {
	return fmt.Appendf(dst, "\r\nProxy-Status: weir; error=%s; details=%q\r\n\r\n", p.proxyError, string(p.code))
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
