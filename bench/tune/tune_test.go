package main

import (
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlySuccessesAreGoodput(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	r, err := measure(t.Context(), app{clients: 1, to: 1}, server.Listener.Addr().String(), nil)
	require.NoError(t, err)
	assert.EqualValues(t, requests.Load()-1, r.Scored.Offered)
	assert.InDelta(t, r.Scored.Offered/2, r.Scored.Goodput, 1)
}

func TestReportCoversTheResultsThatAreThere(t *testing.T) {
	out, serial := t.TempDir(), allApps()[0]
	s := summary{Offered: 100, Goodput: 45, Median: 0.03, Limit: 2}
	text, err := json.Marshal(result{Scored: s, Seconds: []summary{s, {}, s}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(resultPath(out, serial, weirPeer()), text, 0o600))

	var printed strings.Builder
	require.NoError(t, report(&printed, out))
	assert.Contains(t, printed.String(), "| weir, told nothing | 90%, 1.5 |")
	assert.NotContains(t, printed.String(), "HAProxy")

	svg, err := os.ReadFile(filepath.Join(out, "serial.svg"))
	require.NoError(t, err)
	var chart struct {
		Title string `xml:"title"`
	}
	require.NoError(t, xml.Unmarshal(svg, &chart))
	assert.Equal(t, serial.title, chart.Title)
}
