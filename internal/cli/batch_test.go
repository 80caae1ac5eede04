package cli

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

type writes chan string

func (w writes) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestLinesGoOutWholeInOrderAndSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, line := make(writes, 3), strings.Repeat("a", batchSize/2-1)+"\n"
		b := &batch{out: out}
		for _, text := range []string{line, line, "last\n"} {
			fmt.Fprint(b, text)
		}
		assert.Equal(t, line+line, <-out)
		began := time.Now()
		assert.Equal(t, "last\n", <-out)
		assert.Equal(t, batchDelay, time.Since(began))

		fmt.Fprint(b, "first\n")
		fmt.Fprint(prompt{b}, "urgent\n")
		assert.Equal(t, "first\nurgent\n", <-out+<-out)
		assert.Equal(t, batchDelay, time.Since(began))
	})
}
