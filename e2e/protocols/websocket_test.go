package protocols

import (
	"bytes"
	"context"
	"net/http"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// echoSocket echoes messages until one says "bye". At /hang it never answers.
func echoSocket(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/hang" {
		<-r.Context().Done()
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"echo"}, CompressionMode: websocket.CompressionContextTakeover})
	if err != nil {
		return
	}
	defer conn.Close(websocket.StatusGoingAway, "as you wish")
	conn.SetReadLimit(-1)
	for {
		kind, message, err := conn.Read(r.Context())
		if err != nil || string(message) == "bye" || conn.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}

func TestWebSocketsOutlastTheTimeoutsAndCloseAsTheAppSays(t *testing.T) {
	t.Parallel()
	for scheme, compression := range map[string]websocket.CompressionMode{"ws": websocket.CompressionContextTakeover, "wss": websocket.CompressionDisabled} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), weirtest.Patience)
			defer cancel()
			env := weirtest.Env{"WEIR_UPSTREAM": serve(t, http.HandlerFunc(echoSocket)), "WEIR_TIMEOUT": "1s", "WEIR_CLIENT_TIMEOUT": "1s"}
			one := transport(t, false)
			if scheme == "wss" {
				one.TLSClientConfig = secure(t, env)
			}
			w := weirtest.Start(t, env)
			options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: one}, Subprotocols: []string{"echo"}, CompressionMode: compression}
			conn, _, err := websocket.Dial(ctx, scheme+"://"+w.Addr, options) //nolint:bodyclose // the library does
			require.NoError(t, err)
			defer conn.CloseNow() //nolint:errcheck // it is closed already, unless the test failed
			conn.SetReadLimit(-1)
			assert.Equal(t, "echo", conn.Subprotocol())

			_, hung, _ := websocket.Dial(ctx, scheme+"://"+w.Addr+"/hang", options) //nolint:bodyclose // likewise
			require.NotNil(t, hung)
			require.Equal(t, http.StatusGatewayTimeout, hung.StatusCode, "so the first is older than WEIR_TIMEOUT")

			for _, size := range []int{0, 1, 1 << 20} {
				message := bytes.Repeat([]byte("x"), size)
				require.NoError(t, conn.Write(ctx, websocket.MessageBinary, message))
				_, echo, err := conn.Read(ctx)
				require.NoError(t, err)
				assert.True(t, bytes.Equal(message, echo))
			}
			require.NoError(t, conn.Write(ctx, websocket.MessageText, []byte("bye")))
			_, _, err = conn.Read(ctx)
			assert.Equal(t, websocket.StatusGoingAway, websocket.CloseStatus(err))
			w.AwaitMetric(1, "weir_requests_total", `code="101"`)
			w.AwaitMetric(0, "weir_in_flight")
		})
	}
}
