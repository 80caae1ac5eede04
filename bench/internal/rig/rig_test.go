package rig_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/rig"
)

func TestTableIsAlignedMarkdown(t *testing.T) {
	table := rig.Table{{"", "µs each"}}
	table.Add("nginx", "1")
	assert.Equal(t, "|       | µs each |\n| ----- | ------- |\n| nginx | 1       |\n", table.String())
}

func TestMedian(t *testing.T) {
	assert.Equal(t, 2, rig.Median([]int{9, 1, 2}))
	assert.Equal(t, 3, rig.Median([]int{9, 1, 2, 4}))
}

func TestStartReportsAProgramThatNeverListens(t *testing.T) {
	addrs, err := rig.FreeAddrs(1)
	require.NoError(t, err)
	_, err = rig.Start(t.Context(), rig.Command{Args: []string{"sh", "-c", "echo bad config"}, Dir: t.TempDir(), Addr: addrs[0]})
	assert.ErrorContains(t, err, "bad config")
}

func TestProcessIsMeasuredAndStopped(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("measuring needs Linux")
	}
	p, err := rig.Start(t.Context(), rig.Command{Args: []string{"sh", "-c", "while :; do :; done"}, Dir: t.TempDir()})
	require.NoError(t, err)
	defer p.Stop()
	require.Eventually(t, func() bool {
		cpu, err := p.CPU()
		return err == nil && cpu > 20*time.Millisecond
	}, time.Minute, time.Millisecond)
	memory, err := p.Memory()
	require.NoError(t, err)
	assert.Positive(t, memory)

	p.Stop()
	assert.ErrorContains(t, p.Wait(t.Context()), "terminated")
}
