package main

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	serveIfWorker()
	m.Run()
}

func TestAShortSoakFindsNoFault(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the soak needs Linux")
	}
	r, err := options{requests: 30_000, seed: 1, pace: 25 * time.Millisecond}.soak(t.Context(), t.TempDir())
	require.NoError(t, err)
	r.print(t.Output())
	assert.Empty(t, r.faults)
	for _, happened := range []int{r.failed, r.dropped, r.blows.pauses, r.blows.reloads, int(r.exits["max_requests"])} {
		assert.Positive(t, happened, "the storm was too mild to show anything")
	}
}

func TestTheAuditFindsEveryKindOfFault(t *testing.T) {
	at := func(from, to int64) span { return span{time.Unix(from, 0), time.Unix(to, 0)} }
	failure, killed := call{outcome: failed, span: at(1, 3)}, []kill{{pid: 7, span: at(2, 2)}}
	crowd := func(n int, pid func(int) int) (entries []entry) {
		for id := range n {
			entries = append(entries, entry{begun, int32(pid(id)), int64(id)})
		}
		return entries
	}
	leavers := slices.Repeat([]call{{outcome: dropped}}, limit+1)

	for name, c := range map[string]struct {
		calls   []call
		entries []entry
		kills   []kill
		want    string
	}{
		"none":                 {[]call{failure, failure}, []entry{{begun, 7, 0}, {doomed, 7, 0}}, killed, ""},
		"lost":                 {[]call{{err: io.EOF}}, nil, nil, "exactly one answer"},
		"made up":              {[]call{{outcome: answered}}, nil, nil, "no worker finished it"},
		"repeated":             {[]call{{post: true, outcome: dropped}}, []entry{{begun, 7, 0}, {begun, 8, 0}}, nil, "ran 2 times"},
		"failed elsewhere":     {[]call{failure}, []entry{{begun, 8, 0}}, killed, "not on a killed worker"},
		"failed later":         {[]call{{outcome: failed, span: at(3, 4)}}, nil, killed, "not on a killed worker"},
		"too many for a kill":  {slices.Repeat([]call{failure}, concurrency+1), nil, killed, "not on a killed worker"},
		"too many in a worker": {leavers, crowd(concurrency+1, func(int) int { return 7 }), nil, "a worker had 5"},
		"too many in all":      {leavers, crowd(limit+1, func(id int) int { return id }), nil, "the workers had 13"},
	} {
		err := errors.Join(audit(c.calls, c.entries, c.kills).faults...)
		if c.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
	assert.Len(t, resources{goroutines: 1, descriptors: 1, processes: 1, heap: heapSlack + 1, spares: maxSpares + 1}.leaks(resources{}), 5)
}
