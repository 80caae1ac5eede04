package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALinkedVersionWinsWithOrWithoutItsV(t *testing.T) {
	assert.Equal(t, "1.2.3", Version("v1.2.3"))
	assert.Equal(t, "1.2.3", Version("1.2.3"))
}
