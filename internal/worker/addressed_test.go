package worker

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/weir/weir/internal/weirtest"
)

// A nameServer answers every question for IPv4 addresses alike, on loopback.
type nameServer struct {
	conn net.PacketConn

	mu    sync.Mutex
	code  dnsmessage.RCode
	addrs []string
}

func newNameServer(t *testing.T) *nameServer {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	s := &nameServer{conn: conn}
	go s.serve()
	return s
}

func (s *nameServer) set(code dnsmessage.RCode, addrs ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.code, s.addrs = code, addrs
}

func (s *nameServer) resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", s.conn.LocalAddr().String())
	}}
}

func (s *nameServer) serve() {
	for packet := make([]byte, 1500); ; {
		n, from, err := s.conn.ReadFrom(packet)
		var m dnsmessage.Message
		if err != nil || m.Unpack(packet[:n]) != nil {
			return
		}
		s.mu.Lock()
		m.Response, m.Authoritative, m.RCode = true, true, s.code
		for _, addr := range s.addrs {
			header := dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET}
			switch ip := netip.MustParseAddr(addr); {
			case ip.Is4() && m.Questions[0].Type == dnsmessage.TypeA:
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: ip.As4()}})
			case ip.Is6() && m.Questions[0].Type == dnsmessage.TypeAAAA:
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: ip.As16()}})
			}
		}
		s.mu.Unlock()
		answer, _ := m.Pack()
		_, _ = s.conn.WriteTo(answer, from)
	}
}

// pods listens on one port at each of some loopback addresses, and returns it.
func pods(t *testing.T, hosts ...string) string {
	weirtest.RequireLinux(t) // where all of 127/8 is loopback
	port := "0"
	for _, host := range hosts {
		l, err := net.Listen("tcp", net.JoinHostPort(host, port))
		require.NoError(t, err)
		t.Cleanup(func() { l.Close() })
		_, port, _ = net.SplitHostPort(l.Addr().String())
	}
	return port
}

func (p *testPool) awaitStates(port string, want ...string) {
	p.t.Helper()
	p.await("the workers to follow the name", func(s Snapshot) bool {
		var have []string
		for _, w := range s.Workers {
			host, _, _ := net.SplitHostPort(w.Address)
			assert.Equal(p.t, net.JoinHostPort(host, port), w.Address)
			have = append(have, host+" "+string(w.State))
		}
		slices.Sort(have)
		return slices.Equal(have, want)
	})
}

func TestWorkersFollowTheirName(t *testing.T) {
	t.Parallel()
	port, dns := pods(t, "127.0.0.2", "127.0.0.3", "127.0.0.4"), newNameServer(t)
	dns.set(dnsmessage.RCodeSuccess, "127.0.0.2", "127.0.0.3", "::1")
	p := startPool(t, Options{Upstreams: []Upstream{{Network: "tcp", Address: "app.test.:" + port, Resolve: true}}, Concurrency: 1, Resolver: dns.resolver()})
	p.awaitStates(port, "127.0.0.2 ready", "127.0.0.3 ready")
	first, second := p.lease(), p.lease()

	dns.set(dnsmessage.RCodeSuccess, "127.0.0.3", "127.0.0.4")
	p.awaitStates(port, "127.0.0.2 draining", "127.0.0.3 ready", "127.0.0.4 ready")
	first.Release()
	second.Release()
	p.awaitStates(port, "127.0.0.3 ready", "127.0.0.4 ready")
	assert.Equal(t, map[Reason]uint64{Unlisted: 1}, p.Snapshot().Exits)
}

func TestAFailingResolverKeepsTheWorkersButAMissingNameDoesNot(t *testing.T) {
	t.Parallel()
	port, dns := pods(t, "127.0.0.2"), newNameServer(t)
	dns.set(dnsmessage.RCodeSuccess, "127.0.0.2")
	p := startPool(t, Options{Upstreams: []Upstream{{Network: "tcp", Address: "app.test.:" + port, Resolve: true}}, Resolver: dns.resolver()})
	p.awaitStates(port, "127.0.0.2 ready")

	dns.set(dnsmessage.RCodeServerFailure)
	weirtest.Await(t, "a warning", func() bool { return p.said("looking up the workers failed") > 0 })
	assert.True(t, p.Ready())
	assert.Equal(t, 1, p.count(Ready))

	dns.set(dnsmessage.RCodeNameError)
	p.awaitStates(port)
	assert.False(t, p.Ready())
}

func TestAnAddressThatIsListedTwiceIsOneWorker(t *testing.T) {
	t.Parallel()
	app := Upstream{Network: "tcp", Address: weirtest.NewApp(t).Serve()}
	p := startPool(t, Options{Upstreams: []Upstream{app, app}, Concurrency: 1})
	p.awaitOnly(1)
	assert.Equal(t, 1, p.Snapshot().Limiter.Limit)
	assert.ErrorIs(t, p.Reload(t.Context()), ErrNotSpawned)
}
