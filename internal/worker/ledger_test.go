package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPoolsDoNotCountOnTheSameSpareMemory(t *testing.T) {
	ledger := &Ledger{known: true, spare: 1000}
	web, render := new(Pool), new(Pool)
	assert.Equal(t, 11, ledger.fit(web, 1, 100, 100))
	assert.Equal(t, 3, ledger.fit(render, 1, 400, 400))

	// Two more renderers are starting, and hold nothing yet.
	assert.Equal(t, 3, ledger.fit(render, 3, 400, 400))
	assert.Equal(t, 3, ledger.fit(web, 1, 100, 100))

	// They have grown, and then one has gone.
	ledger.spare = 200
	assert.Equal(t, 3, ledger.fit(render, 3, 1200, 400))
	assert.Equal(t, 3, ledger.fit(web, 1, 100, 100))
	ledger.credit(400)
	assert.Equal(t, 3, ledger.fit(render, 2, 800, 400))
	assert.Equal(t, 7, ledger.fit(web, 1, 100, 100))
}
