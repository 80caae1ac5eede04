package main

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-clients" {
		main()
		return
	}
	m.Run()
}

func TestASmallRunCommitsEveryAbuse(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	opts := options{duration: 3 * time.Second, counts: map[string]*int{}}
	for _, a := range abuses() {
		opts.counts[a.name] = new(2)
	}
	got, err := opts.run(t.Context(), t.TempDir())
	require.NoError(t, err)
	assert.Len(t, got.Connections, len(abuses()))
	assert.Positive(t, got.Outcomes[served])
	assert.Positive(t, got.memory)
}

func TestEachMissedGoalFailsTheRun(t *testing.T) {
	got := figures{duration: time.Second, probes: []time.Duration{slowestProbe}, tally: tally{Outcomes: map[string]int{served: 450}}}
	require.NoError(t, got.check())
	got.probes[0]++
	got.Outcomes = map[string]int{served: 449, failed: 1}
	for _, miss := range []string{"a probe took", "89.8% of the app's capacity", "1 ordinary requests"} {
		assert.ErrorContains(t, got.check(), miss)
	}
}
