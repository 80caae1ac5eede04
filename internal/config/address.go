package config

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// An Address is a place to listen, in the terms of [net.Listen].
type Address struct {
	Network string // "tcp" or "unix"
	Address string
}

// UnmarshalText reads host:port, :port, a port alone, or unix:PATH.
func (a *Address) UnmarshalText(text []byte) error {
	address := string(text)
	if scheme, path, _ := strings.Cut(address, ":"); strings.EqualFold(scheme, "unix") && path != "" {
		*a = Address{"unix", strings.TrimPrefix(path, "//")}
		return nil
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || strings.ContainsAny(host, "/, \"'") {
		return errors.New("not host:port, a port up to 65535, or unix:PATH")
	}
	*a = Address{"tcp", net.JoinHostPort(host, strconv.FormatUint(number, 10))}
	return nil
}

// String returns the address as a setting would give it.
func (a Address) String() string {
	if a.Network == "unix" {
		return "unix:" + a.Address
	}
	return a.Address
}

// receives reports whether a listener at a would get the connections that are
// made to other, as far as that can be told without looking up a name.
func (a Address) receives(other Address) bool {
	host, port, _ := net.SplitHostPort(a.Address)
	otherHost, otherPort, _ := net.SplitHostPort(other.Address)
	if a.Network != "tcp" || other.Network != "tcp" {
		return a == other
	}
	ip, otherIP := literalIP(host), literalIP(otherHost)
	same := host == otherHost || ip.IsValid() && ip == otherIP
	return port == otherPort && port != "0" &&
		(same || ip.IsUnspecified() && (otherIP.IsLoopback() || otherIP.IsUnspecified()))
}

// literalIP is not valid for a name, other than localhost.
func literalIP(host string) netip.Addr {
	switch strings.ToLower(host) {
	case "":
		return netip.IPv6Unspecified()
	case "localhost":
		host = "127.0.0.1"
	}
	ip, _ := netip.ParseAddr(host)
	return ip
}
