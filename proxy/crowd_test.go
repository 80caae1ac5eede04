package proxy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/internal/sock"
)

func TestANewcomerWaitsForRoomThatIsBeingMadeAndIsShutOutOnlyIfNoneIs(t *testing.T) {
	t.Parallel()
	var w crowd
	w.init(1)
	w.overflow = 1
	idle := func() *conn {
		c := &conn{raw: new(sock.Conn)}
		c.idleSince.Store(1)
		return c
	}
	first, second := idle(), idle()
	assert.Equal(t, welcomed, w.enter(first))
	assert.Equal(t, welcomed, w.enter(second))
	assert.True(t, first.evicted.Load())
	assert.Equal(t, early, w.enter(idle()))

	w.leave(first)
	second.idleSince.Store(0)
	assert.Equal(t, tolerated, w.enter(idle()))
	assert.Equal(t, shutOut, w.enter(idle()))
	assert.Equal(t, tolerated, w.enter(nil), "a stream is always told why")
}
