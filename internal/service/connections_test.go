package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheTighterOfDescriptorsAndMemoryBoundsConnections(t *testing.T) {
	assert.Equal(t, 384, connectionsWithin(1024, 1<<30))
	assert.Equal(t, 31744, connectionsWithin(1<<16, 1<<40))
	assert.Equal(t, 1024, connectionsWithin(1<<20, 64<<20))
	assert.Equal(t, 256, connectionsWithin(1<<20, -1), "memory is short just now")
	assert.Equal(t, 24, connectionsWithin(64, -1))
}
