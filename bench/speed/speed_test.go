package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChooseTakesNamesAsTyped(t *testing.T) {
	peers, err := choose("peer", "Nginx, weir", allPeers())
	require.NoError(t, err)
	assert.Equal(t, "nginx,weir", names(peers))

	_, err = choose("peer", "weir,envoy", allPeers())
	assert.ErrorContains(t, err, `unknown peer "envoy"`)
}

func TestAReportWithWrongAnswersFails(t *testing.T) {
	served, refused := traffic{answer: "0123456789"}, traffic{refusal: true}
	assert.NoError(t, served.audit(report{Requests: 5, Bytes: 50}))
	assert.NoError(t, refused.audit(report{Requests: 5, ErrorStatuses: 5}))

	assert.ErrorContains(t, served.audit(report{}), "no answer")
	assert.ErrorContains(t, served.audit(report{Requests: 5, Bytes: 49}), "too few")
	assert.ErrorContains(t, served.audit(report{Requests: 5, Bytes: 50, SocketErrors: 1}), "1 socket errors")
	assert.ErrorContains(t, served.audit(report{Requests: 5, Bytes: 50, ErrorStatuses: 1}), "1 of 5")
	assert.ErrorContains(t, refused.audit(report{Requests: 5, ErrorStatuses: 4}), "1 of 5")
}

func TestAWrongBodyOrStatusFails(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "one") }))
	defer app.Close()
	addr := site{Listen: app.Listener.Addr().String()}
	assert.NoError(t, traffic{answer: "one"}.try(t.Context(), addr))
	assert.ErrorContains(t, traffic{answer: "two"}.try(t.Context(), addr), "wrong answer")
	assert.ErrorContains(t, traffic{refusal: true}.try(t.Context(), addr), "wrong answer")
}
