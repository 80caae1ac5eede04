package proxy

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/worker"
)

// A peer is the other end of a client's connection.
type peer struct {
	address string
	scheme  string
	trusted bool // its forwarding headers are believed
}

func (o *Options) peer(address netip.Addr) peer {
	trusted := slices.ContainsFunc(o.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(address) })
	return peer{address: address.String(), scheme: "http", trusted: trusted}
}

// appendRequestHead appends the head that a worker gets: the client's own, less
// what concerned its connection only, and with what weir knows of it.
func (x *exchange) appendRequestHead(dst []byte, to *worker.Worker) []byte {
	h := &x.request
	dst = h.AppendRequestLine(x.server.budget.grow(dst, h.Size()))
	host, ownHost := to.Host()
	if ownHost || !h.Has(http1.Host) {
		dst = appendAll(dst, "Host: ", host, http1.CRLF)
	}
	framing := http1.Framing{Length: h.Length}
	lastFor := x.lastForwardedFor()
	for i, f := range h.Fields() {
		switch {
		case f.Name == http1.Other:
			dst = h.AppendField(dst, f)
		case f.Name == http1.ContentLength, f.Name == http1.TransferEncoding:
			dst = framing.Append(dst, h, f)
		case f.Name == http1.Upgrade && x.upgrades():
			dst = h.AppendField(dst, f)
		case f.Name.IsHopByHop(), f.Name == http1.Host && ownHost:
		case f.Name.IsForwarding() && !x.peer.trusted:
			x.server.warnUntrusted(x.peer)
		case i == lastFor:
			dst = appendAll(append(h.AppendKey(dst, f), h.Value(f)...), ", ", x.peer.address, http1.CRLF)
		case isDeadline(f.Name) && !x.deadline.IsZero():
			dst = append(appendDeadline(h.AppendKey(dst, f), f.Name, x.deadline.Sub(x.now)), http1.CRLF...)
		default:
			dst = h.AppendField(dst, f)
		}
	}
	if x.upgrades() {
		dst = append(dst, "Connection: Upgrade\r\n"...)
	}
	if h.Lists(http1.TE, "trailers") {
		dst = append(dst, "TE: trailers\r\n"...)
	}
	dst = x.appendTracing(x.appendForwarding(dst))
	return append(framing.Finish(dst), http1.CRLF...)
}

// upgrades reports whether the request asks for a tunnel. One to h2c is not
// passed on, since the requests inside it would pass the limiter unseen.
func (x *exchange) upgrades() bool {
	return x.request.Upgrade && !x.request.Lists(http1.Upgrade, "h2c")
}

// lastForwardedFor returns the index of the field that the peer's address is to be added to, or -1.
func (x *exchange) lastForwardedFor() int {
	if x.request.Has(http1.XForwardedFor) {
		for i, f := range slices.Backward(x.request.Fields()) {
			if f.Name == http1.XForwardedFor {
				return i
			}
		}
	}
	return -1
}

// appendForwarding supplies the forwarding headers that are missing or were not believed.
func (x *exchange) appendForwarding(dst []byte) []byte {
	h, from := &x.request, x.peer
	if !from.trusted || !h.Has(http1.XForwardedFor) {
		dst = appendAll(dst, "X-Forwarded-For: ", from.address, http1.CRLF)
	}
	if !from.trusted || !h.Has(http1.XForwardedProto) {
		dst = appendAll(dst, "X-Forwarded-Proto: ", from.scheme, http1.CRLF)
	}
	if (!from.trusted || !h.Has(http1.XForwardedHost)) && h.Has(http1.Host) {
		dst = append(append(append(dst, "X-Forwarded-Host: "...), h.Get(http1.Host)...), http1.CRLF...)
	}
	if !from.trusted && h.Has(http1.XRealIP) {
		dst = appendAll(dst, "X-Real-IP: ", from.address, http1.CRLF)
	}
	if !from.trusted && h.Has(http1.Forwarded) {
		node := from.address
		if netip.MustParseAddr(node).Is6() {
			node = `"[` + node + `]"`
		}
		dst = appendAll(dst, "Forwarded: for=", node, ";proto=", from.scheme, http1.CRLF)
	}
	return dst
}

// appendTracing supplies the request's id, its time of arrival and its deadline.
func (x *exchange) appendTracing(dst []byte) []byte {
	h := &x.request
	if !h.Has(http1.XRequestID) {
		dst = append(append(append(dst, "X-Request-Id: "...), x.requestID()...), http1.CRLF...)
	}
	if !h.Has(http1.XRequestStart) {
		ms := x.arrived.Nanosecond() / 1e6
		dst = strconv.AppendInt(append(dst, "X-Request-Start: t="...), x.arrived.Unix(), 10)
		dst = append(dst, '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), '\r', '\n')
	}
	if !x.deadline.IsZero() && !h.Has(http1.WeirDeadline) {
		dst = append(dst, "Weir-Deadline: "...)
		dst = append(appendDeadline(dst, http1.WeirDeadline, x.deadline.Sub(x.now)), http1.CRLF...)
	}
	return dst
}

// requestID returns the client's id for the request, or else one of weir's.
func (x *exchange) requestID() []byte {
	if x.request.Has(http1.XRequestID) {
		return x.request.Get(http1.XRequestID)
	}
	if x.id[0] == 0 {
		var random [len(x.id) / 2]byte
		binary.LittleEndian.PutUint64(random[:], rand.Uint64())
		binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
		hex.Encode(x.id[:], random[:])
	}
	return x.id[:]
}
