package proxy

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/http1"
)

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
	p, r := problemOf(err, x.route.RejectStatus), &x.refusal
	r.body = r.body[:0]
	if x.grpc {
		r.text = p.appendGRPC(r.text[:0])
	} else {
		r.body = p.appendBody(r.body, x.requestID())
		r.text = p.appendHead(r.text[:0], len(r.body))
	}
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

// maxRetryAfter spreads over some seconds the return of clients that were refused together.
const maxRetryAfter = 3

// appendHead appends the head of the answer that tells of p, for a body of that length.
func (p problem) appendHead(dst []byte, length int) []byte {
	dst = strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(p.status), 10)
	dst = appendAll(dst, " ", http.StatusText(p.status), "\r\nContent-Type: application/problem+json\r\nContent-Length: ")
	dst = strconv.AppendInt(dst, int64(length), 10)
	dst = time.Now().UTC().AppendFormat(append(dst, "\r\nDate: "...), http.TimeFormat)
	dst = p.appendProxyStatus(append(dst, "\r\nCache-Control: no-store"...))
	if p.status == http.StatusServiceUnavailable || p.status == http.StatusTooManyRequests {
		dst = strconv.AppendInt(append(dst, "\r\nRetry-After: "...), 1+rand.Int64N(maxRetryAfter), 10)
	}
	return append(dst, "\r\n\r\n"...)
}

// appendGRPC appends p as the whole of a gRPC answer: a head that is also its trailer.
func (p problem) appendGRPC(dst []byte) []byte {
	dst = append(dst, "HTTP/1.1 200 OK\r\nContent-Type: application/grpc\r\nContent-Length: 0\r\nGrpc-Status: "...)
	dst = appendAll(strconv.AppendInt(dst, int64(p.grpc), 10), "\r\nGrpc-Message: ", string(p.code), ": ", p.detail)
	return append(p.appendProxyStatus(dst), "\r\n\r\n"...)
}

func (p problem) appendProxyStatus(dst []byte) []byte {
	return appendAll(dst, "\r\nProxy-Status: weir; error=", p.proxyError, `; details="`, string(p.code), `"`)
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
