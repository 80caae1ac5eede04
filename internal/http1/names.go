package http1

import "bytes"

// A Name identifies a field that a proxy must treat specially.
type Name uint8

// The known names. Those from Connection to HopByHop concern one connection
// only, and those from XForwardedFor to Forwarding tell of earlier hops.
const (
	Other Name = iota
	Host
	ContentLength
	TransferEncoding
	Expect

	Connection
	TE
	Upgrade
	HopByHop // Keep-Alive, Proxy-*, and whatever Connection lists

	XForwardedFor
	XForwardedProto
	XForwardedHost
	XRealIP
	Forwarded
	Forwarding // another X-Forwarded-*, or one of these with underscores, which CGI reads alike

	XRequestID
	XRequestStart
	WeirDeadline
	GRPCTimeout
	EnvoyTimeout
)

// IsHopByHop reports whether the field must not pass to the next hop as it is.
func (n Name) IsHopByHop() bool { return Connection <= n && n <= HopByHop }

// IsForwarding reports whether the field makes a claim about the client.
func (n Name) IsForwarding() bool { return XForwardedFor <= n && n <= Forwarding }

// longestName is at least as long as every name that nameOf knows.
const longestName = 32

// nameOf takes a name in lower case, cut to longestName.
func nameOf(lower []byte) Name {
	switch string(lower) {
	case "host":
		return Host
	case "content-length":
		return ContentLength
	case "transfer-encoding":
		return TransferEncoding
	case "expect":
		return Expect
	case "connection":
		return Connection
	case "te":
		return TE
	case "upgrade":
		return Upgrade
	case "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization":
		return HopByHop
	case "x-forwarded-for":
		return XForwardedFor
	case "x-forwarded-proto":
		return XForwardedProto
	case "x-forwarded-host":
		return XForwardedHost
	case "x-real-ip":
		return XRealIP
	case "forwarded":
		return Forwarded
	case "x_real_ip", "x_real-ip", "x-real_ip":
		return Forwarding
	case "x-request-id":
		return XRequestID
	case "x-request-start":
		return XRequestStart
	case "weir-deadline":
		return WeirDeadline
	case "grpc-timeout":
		return GRPCTimeout
	case "x-envoy-expected-rq-timeout-ms":
		return EnvoyTimeout
	}
	if len(lower) > len("x-forwarded-") && lower[0] == 'x' && isDash(lower[1]) &&
		bytes.HasPrefix(lower[2:], []byte("forwarded")) && isDash(lower[len("x-forwarded")]) {
		return Forwarding
	}
	return Other
}

func isDash(c byte) bool { return c == '-' || c == '_' }
