package scaler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStepsGiveDistinctRungsWithinTheBounds(t *testing.T) {
	for _, c := range []struct {
		text        string
		least, most int
		want        ladder
	}{
		{"", 1, 8, nil},
		{" Auto\r\n", 1, 8, nil},
		{"TENS", 1, 50, ladder{1, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50}},
		{"tens", 12, 20, ladder{12, 14, 16, 18, 20}},
		{"all", 0, 4, ladder{1, 2, 3, 4}},
		{"log", 1, 10, ladder{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}},
		{"all-in", 1, 16, ladder{16}},
		{"100, 25%,50,50", 1, 16, ladder{4, 8, 16}},
	} {
		steps, err := ParseSteps(c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, steps.ladder(c.least, c.most), c.text)
		var again Steps
		require.NoError(t, again.UnmarshalText([]byte(steps.String())))
		assert.Equal(t, steps, again, c.text)
	}
}

func TestLogStepsAreDenseFromSixtyPercent(t *testing.T) {
	steps, err := ParseSteps("log")
	require.NoError(t, err)
	rungs := steps.ladder(1, 100)
	assert.Equal(t, ladder{1, 15, 23, 30, 34, 38, 42, 45, 47, 50, 52, 54, 57, 58, 60, 61}, rungs[:16])
	assert.Len(t, rungs, 14+41)
}

func TestBadStepsNameTheirFault(t *testing.T) {
	for text, fault := range map[string]string{"fast": "fast", "0": "0", "50,101": "101", "10,,20": "", "2.5": "2.5", "-5": "-5"} {
		_, err := ParseSteps(text)
		assert.ErrorContains(t, err, `"`+fault+`" is not`)
	}
}

func TestALadderMovesOneRungAndNeverBelowTheNeed(t *testing.T) {
	rungs := ladder{2, 4, 8}
	for _, c := range [][3]int{{0, 1, 2}, {2, 8, 4}, {3, 4, 4}, {8, 9, 8}, {8, 1, 4}, {8, 5, 8}, {2, 1, 2}, {4, 4, 4}} {
		assert.Equal(t, c[2], rungs.toward(c[0], c[1]), "from %d, wanting %d", c[0], c[1])
	}
}
