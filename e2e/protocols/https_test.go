package protocols

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// startAPI serves someone else's API, which answers with the Host it was asked
// for. It returns its host:port and the file of its certificate.
func startAPI(t *testing.T, calls chan<- time.Time) (address, certFile string) {
	certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	weirtest.WriteCertificate(t, certFile, keyFile)
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	require.NoError(t, err)
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls <- time.Now()
		fmt.Fprint(w, r.Host)
	}))
	api.TLS, api.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	api.StartTLS()
	t.Cleanup(api.Close)
	return api.Listener.Addr().String(), certFile
}

func TestCallsToAVerifiedAPIArePaced(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t) // where Go reads SSL_CERT_FILE
	const limit, requests, period = 2, 8, 200 * time.Millisecond
	calls := make(chan time.Time, requests)
	api, certFile := startAPI(t, calls)
	w := weirtest.Start(t, weirtest.Env{
		"WEIR_UPSTREAM": "https://" + api, "SSL_CERT_FILE": certFile, "WEIR_LIMIT": fmt.Sprint(limit), "WEIR_MIN_DURATION": period.String(),
	})
	begun := time.Now()
	var answers []<-chan weirtest.Answer
	for range requests {
		answers = append(answers, w.Go("/"))
	}
	var times []time.Time
	for _, answer := range answers {
		require.Equal(t, api, (<-answer).Body)
		times = append(times, <-calls)
	}
	slices.SortFunc(times, time.Time.Compare)
	for i, at := range times {
		assert.GreaterOrEqual(t, at.Sub(begun), time.Duration(i/limit)*period)
	}
}

func TestAnAPIThatCannotBeVerifiedGetsNoRequest(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	calls := make(chan time.Time, 1)
	api, certFile := startAPI(t, calls)
	for cause, env := range map[string]weirtest.Env{
		"unknown authority": {"WEIR_UPSTREAM": "https://" + api},
		"match localhost":   {"WEIR_UPSTREAM": "https://localhost" + api[len("127.0.0.1"):], "SSL_CERT_FILE": certFile},
	} {
		env["WEIR_QUEUE_TIMEOUT"] = "100ms"
		w := weirtest.Listen(t, env)
		assert.Equal(t, "NO_WORKER", w.Get("/").Refusal())
		assert.False(t, w.Ready())
		w.AwaitLog(cause)
	}
	assert.Empty(t, calls)
}

func TestPlainHTTPToATLSPortIsToldSo(t *testing.T) {
	t.Parallel()
	env := weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve()}
	old := secure(t, env)
	w := weirtest.Start(t, env)
	answer := w.Get("/")
	assert.Equal(t, http.StatusBadRequest, answer.Status)
	assert.Contains(t, answer.Body, "use https")

	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	_, err := tls.Dial("tcp", w.Addr, old)
	assert.ErrorContains(t, err, "protocol version")
}
