package worker

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/internal/weirtest"
)

func TestMemoryBoundsTheCommandsThatRunAtOnce(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	root := halfCPU(t, 0)
	p := startPool(t, Options{Kind: Exec, Command: []string{"sleep", "600"}, MaxWorkers: 2, Root: root})
	lease := p.lease()
	defer lease.Release()
	assert.Equal(t, 2, p.Snapshot().Limiter.Limit, "while no run has been measured")

	ctx, leave := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := lease.Value.runner.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)) //nolint:bodyclose // there is no answer
		ended <- err
	}()
	defer func() {
		leave()
		assert.ErrorContains(t, <-ended, "was killed")
	}()

	p.await("room for only the one that runs", func(s Snapshot) bool { return s.Limiter.Limit == 1 })
	assert.Equal(t, 1, p.said("no more workers fit in memory"))
	setSpare(t, root, 8e9)
	p.await("room for the maximum", func(s Snapshot) bool { return s.Limiter.Limit == 2 })
}
