package proxy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

const switching = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"

func (r *rig) openTunnel() (*wire, *call) {
	client, call := r.send(request("GET /", "Connection: Upgrade", "Upgrade: websocket")+"early"), r.next()
	assert.Contains(r.t, call.head, "Upgrade: websocket\r\nConnection: Upgrade\r\n")
	call.write(switching + "hello")
	client.expect(switching + "hello")
	call.expect("early")
	return client, call
}

func TestTunnelOwnsItsSlotAndPassesAHalfClose(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.openTunnel()
	waiter := r.send(get)
	r.until(func(s limiter.Stats) bool { return s.Queued == 1 && s.Busy == 0 })

	require.NoError(t, client.CloseWrite())
	call.expectEnd("")
	call.write("bye")
	call.Close()
	client.expectEnd("bye")
	r.next().reply(okay)
	waiter.expect(okay)
	assert.ElementsMatch(t, []int{101, 200}, []int{r.record().Status, r.record().Status})
}

func TestTunnelEndsWhenAHalfClosedClientGoes(t *testing.T) {
	t.Parallel()
	r := start(t)
	client, call := r.openTunnel()
	require.NoError(t, client.CloseWrite())
	call.expectEnd("")
	require.NoError(t, client.SetLinger(0))
	client.Close()
	r.untilFree()
}

func TestOnlyARequestedUpgradeOpensATunnel(t *testing.T) {
	t.Parallel()
	r := start(t)
	for _, text := range []string{get, request("GET /", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AA")} {
		client, call := r.send(text), r.next()
		assert.NotRegexp(t, "Upgrade|HTTP2", call.head)
		call.write(switching)
		client.refused(502, WorkerFailed)
	}
	client := r.send(request("GET /", "Connection: Upgrade", "Upgrade: other"))
	r.next().write(switching)
	client.refused(502, WorkerFailed)
}
