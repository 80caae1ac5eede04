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
	served, refused := path{answer: make([]byte, 10)}, path{refused: true}
	assert.NoError(t, report{Requests: 5, Bytes: 50}.check(served))
	assert.NoError(t, report{Requests: 5, ErrorStatuses: 5}.check(refused))

	assert.ErrorContains(t, report{}.check(served), "no answer")
	assert.ErrorContains(t, report{Requests: 5, Bytes: 49}.check(served), "too few")
	assert.ErrorContains(t, report{Requests: 5, Bytes: 50, SocketErrors: 1}.check(served), "1 socket errors")
	assert.ErrorContains(t, report{Requests: 5, Bytes: 50, ErrorStatuses: 1}.check(served), "1 of 5")
	assert.ErrorContains(t, report{Requests: 5, ErrorStatuses: 4}.check(refused), "1 of 5")
}

func TestAWrongBodyOrStatusFails(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "one") }))
	defer app.Close()
	addr := app.Listener.Addr().String()
	assert.NoError(t, path{answer: []byte("one")}.check(t.Context(), addr))
	assert.ErrorContains(t, path{answer: []byte("two")}.check(t.Context(), addr), "wrong answer")
	assert.ErrorContains(t, path{refused: true}.check(t.Context(), addr), "wrong answer")
}
