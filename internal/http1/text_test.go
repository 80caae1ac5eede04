package http1

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryControlIsFoundAtEveryPlace(t *testing.T) {
	for _, filler := range []byte{' ', '~', '\t', 0x80, 0xff} {
		for c := range 256 {
			for at := range 250 {
				line, want := bytes.Repeat([]byte{filler}, 250), 250
				if line[at] = byte(c); c < ' ' && c != '\t' || c == 0x7f {
					want = at
				}
				if got := indexControl(line); got != want {
					require.Equal(t, want, got, "%#x among %#x", c, filler)
				}
			}
		}
	}
}
