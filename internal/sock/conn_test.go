package sock

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var never time.Time

func pair(t *testing.T) (*Conn, *net.TCPConn) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer l.Close()
	dialed, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	peer, err := l.AcceptTCP()
	require.NoError(t, err)
	c, err := New(dialed)
	require.NoError(t, err)
	t.Cleanup(func() {
		c.Close()
		peer.Close()
	})
	return c, peer
}

func say(t *testing.T, peer net.Conn, text string) {
	_, err := io.WriteString(peer, text)
	assert.NoError(t, err)
}

func TestPeekHoldsABufferOnlyWhileItHasBytes(t *testing.T) {
	c, peer := pair(t)
	say(t, peer, "abc")
	p, err := c.Peek(never)
	require.NoError(t, err)
	assert.Equal(t, "abc", string(p))
	c.Discard(1)
	p, _ = c.Peek(never)
	assert.Equal(t, "bc", string(p))
	c.Discard(2)
	assert.Nil(t, c.unread.buffer)

	peer.Close()
	_, err = c.Peek(never)
	assert.Equal(t, io.EOF, err)
	assert.Nil(t, c.unread.buffer)
}

func TestEarlierDeadlineDoesNotEndALaterCall(t *testing.T) {
	c, peer := pair(t)
	_, err := c.Peek(time.Now())
	assert.Equal(t, ErrTimeout, err)
	for _, by := range []time.Time{time.Now().Add(time.Hour), never} {
		say(t, peer, "a")
		p, err := c.Peek(by)
		require.NoError(t, err)
		c.Discard(len(p))
		_, err = c.Peek(time.Now().Add(time.Millisecond))
		assert.Equal(t, ErrTimeout, err)
	}
}

func TestNoWakeUpIsLost(t *testing.T) {
	c, _ := pair(t)
	for range 2000 {
		go c.WakeReader()
		_, err := c.Peek(never)
		require.Equal(t, ErrWoken, err)
	}
}

func TestWokenWriteReturnsWhatIsLeft(t *testing.T) {
	c, peer := pair(t)
	all := make([]byte, 32<<20)
	c.Wake()
	rest, err := c.Write(all, never)
	require.Equal(t, ErrWoken, err)
	c.CloseWrite()
	n, err := io.Copy(io.Discard, peer)
	require.NoError(t, err)
	assert.Len(t, rest, len(all)-int(n))
}

func TestDepartureIsSeenPastUnreadBytes(t *testing.T) {
	c, peer := pair(t)
	assert.True(t, c.Silent(true))
	say(t, peer, "unread")
	assert.Equal(t, Present, c.Presence())
	require.NoError(t, peer.CloseWrite())
	departures := make(chan Presence, 2)
	c.OnDeparture(func(p Presence) { departures <- p })
	assert.Equal(t, Ended, <-departures)
	assert.False(t, c.Silent(false))
	assert.False(t, c.Silent(true))

	require.NoError(t, peer.SetLinger(0))
	peer.Close()
	assert.Equal(t, Gone, <-departures)
}

func TestBrokenConnectionIsAnErrorToThePeer(t *testing.T) {
	c, peer := pair(t)
	c.Break()
	assert.False(t, c.CloseWrite())
	c.Close()
	_, err := io.ReadAll(peer)
	assert.ErrorIs(t, err, syscall.ECONNRESET)
}

func TestEndThatCameWithTheLastBytesIsNotMissed(t *testing.T) {
	c, peer := pair(t)
	ended := make(chan Presence, 1)
	c.OnDeparture(func(p Presence) { ended <- p })
	say(t, peer, "a")
	require.NoError(t, peer.CloseWrite())
	<-ended
	p, err := c.Peek(never)
	require.NoError(t, err)
	c.Discard(len(p))
	_, err = c.Peek(never)
	assert.Equal(t, io.EOF, err)
}

func TestParkedConnectionIsResumedForEachKindOfNews(t *testing.T) {
	c, peer := pair(t)
	resumed := make(chan struct{}, 1)
	poll := func(by time.Time, cause func()) ([]byte, error) {
		for {
			p, err := c.Poll(by, func() { resumed <- struct{}{} })
			if !errors.Is(err, ErrParked) {
				return p, err
			}
			cause()
			cause = func() {}
			<-resumed
		}
	}
	for i := range 1000 {
		p, err := poll(never, func() { say(t, peer, string(rune('a'+i%26))) })
		require.NoError(t, err)
		require.Equal(t, []byte{byte('a' + i%26)}, p)
		c.Discard(1)
	}
	_, err := poll(never, c.Wake)
	assert.Equal(t, ErrWoken, err)
	_, err = poll(time.Now().Add(time.Millisecond), func() {})
	assert.Equal(t, ErrTimeout, err)
}
