package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/weirtest"
)

func TestTheDemoTellsItsWholeStory(t *testing.T) {
	t.Parallel()
	demo := weirtest.Launch(t, nil, "demo", "4s")
	require.Zero(t, demo.Wait())
	assert.Regexp(t, `(?s)Calm:.*Surge:.*Slow database:.*Crash:.*Calm again:.*What clients saw`, demo.Log())
	assert.Contains(t, demo.Log(), "  weir: ", "something that weir did")

	var requests, served, refused, failed int
	_, err := fmt.Sscanf(strings.TrimSpace(demo.AwaitLog("In all")), "In all %d %d %d %d", &requests, &served, &refused, &failed)
	require.NoError(t, err)
	assert.Positive(t, served)
	assert.Equal(t, requests, served+refused+failed)
}

func TestTheDemoServesItsPageAndStopsCleanlyWhenInterrupted(t *testing.T) {
	t.Parallel()
	demo := weirtest.Launch(t, nil, "demo")
	page := strings.TrimSpace(strings.TrimPrefix(demo.AwaitLog("Watch it live"), "Watch it live at "))
	assert.Contains(t, weirtest.Fetch(http.MethodGet, page, nil).Body, "<title>weir</title>")
	var s status.Status
	weirtest.Await(t, "a request to be served", func() bool {
		require.NoError(t, json.Unmarshal([]byte(weirtest.Fetch(http.MethodGet, page+"/status", nil).Body), &s))
		return s.Pools[0].Requests > 0
	})

	demo.Signal(syscall.SIGINT)
	assert.Zero(t, demo.Wait())
	assert.Contains(t, demo.Log(), "In all")
	assert.False(t, weirtest.Alive(s.Pools[0].Workers[0].PID))
}
