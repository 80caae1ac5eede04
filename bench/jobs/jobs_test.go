package main

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKillsLoseNoJobThatGotIts202(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	b, err := newBench(t.Context(), t.TempDir())
	require.NoError(t, err)
	found, err := b.kills(t.Context(), 25, 1)
	require.NoError(t, err)
	assert.Positive(t, found.accepted)

	var made tally
	err = audit(t.Context(), b.command("empty", "WEIR_UPSTREAM=unix:"+b.dir+"/none"), map[string]uint64{"/.weir/jobs/00": 1}, &made)
	assert.ErrorContains(t, err, "1 jobs were lost", "the audit must be able to fail")
}
