package proxy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/http1"
)

func requestWith(t *testing.T, head *http1.Head, fields string) {
	t.Helper()
	head.Reset(http1.Request)
	_, done, err := head.Feed([]byte("POST /a HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n\r\n"))
	require.NoError(t, err)
	require.True(t, done)
}

func TestPreferences(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]preferences{
		"Prefer: respond-async":                        {async: true},
		"prefer: WAIT = 5 ,, Respond-Async; x=1":       {async: true, wait: 5 * time.Second},
		"Prefer: wait=\"2\"\r\nPrefer: respond-async":  {async: true, wait: 2 * time.Second},
		"Prefer: wait=1, wait=2":                       {wait: time.Second},
		"Prefer: wait=-1":                              {},
		"Prefer: wait=soon":                            {},
		"Prefer: wait=99999999999999999999":            {wait: longestWait},
		"Prefer: respond-async-ish, a; respond-async":  {others: []string{"respond-async-ish", "a; respond-async"}},
		`Prefer: a="\",respond-async,", return=little`: {others: []string{`a="\",respond-async,"`, "return=little"}},
		"X-Prefer: respond-async":                      {},
	} {
		var head http1.Head
		requestWith(t, &head, fields)
		assert.Equal(t, want, preferencesOf(&head), fields)
	}
}

func TestALiveRequestPassesAJobStoreWithoutAllocating(t *testing.T) {
	x := &exchange{server: &Server{}}
	requestWith(t, &x.request, "Accept: */*")
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		if taken, _ := x.serveJobs(); taken {
			t.Error("it was taken for a job")
		}
	}))
}
