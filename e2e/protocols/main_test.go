// Package protocols tests the built binary against other people's clients, servers and test suites.
package protocols

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == grpcArgument {
		fmt.Fprintln(os.Stderr, serveSpawnedGRPC(os.Args[2]))
		os.Exit(1)
	}
	weirtest.Main(m)
}

// serve runs handler in HTTP/1.1 and h2c, and returns its host:port.
func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// transport speaks HTTP/1.1, or else h2c, and adds nothing to a request.
func transport(t *testing.T, h2c bool) *http.Transport {
	made := &http.Transport{Protocols: new(http.Protocols), DisableCompression: true, ResponseHeaderTimeout: weirtest.Patience}
	made.Protocols.SetHTTP1(!h2c)
	made.Protocols.SetUnencryptedHTTP2(h2c)
	t.Cleanup(made.CloseIdleConnections)
	return made
}

// secure gives weir a certificate, and returns what a client needs to trust it.
func secure(t *testing.T, env weirtest.Env) *tls.Config {
	dir := t.TempDir()
	env["WEIR_TLS_CERT"], env["WEIR_TLS_KEY"] = filepath.Join(dir, "cert"), filepath.Join(dir, "key")
	roots := x509.NewCertPool()
	roots.AddCert(weirtest.WriteCertificate(t, env["WEIR_TLS_CERT"], env["WEIR_TLS_KEY"]))
	return &tls.Config{RootCAs: roots}
}

// A raw is a connection on which the test writes HTTP/1.1 by hand.
type raw struct {
	*net.TCPConn
	t  *testing.T
	in *bufio.Reader
}

func dial(t *testing.T, address, text string) *raw {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(weirtest.Patience)))
	tcp, _ := conn.(*net.TCPConn)
	return (&raw{tcp, t, bufio.NewReader(conn)}).send(text)
}

func (c *raw) send(text string) *raw {
	_, _ = io.WriteString(c, text) // what matters is the answer, which may come before all is taken
	return c
}

// answer reads the next answer, interim or final, to a request of that method.
func (c *raw) answer(method string) weirtest.Answer {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, &http.Request{Method: method})
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return weirtest.Answer{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

func (c *raw) refused(status int, code string) {
	c.t.Helper()
	answer := c.answer(http.MethodGet)
	require.Equal(c.t, status, answer.Status)
	require.Equal(c.t, code, answer.Refusal())
}

func head(line string, fields ...string) string {
	text := line + " HTTP/1.1\r\nHost: a\r\n"
	for _, field := range fields {
		text += field + "\r\n"
	}
	return text + "\r\n"
}
