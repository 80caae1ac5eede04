package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

const (
	threads     = 10
	serviceTime = 20 * time.Millisecond
	// capacity is in requests a second.
	capacity = float64(threads * time.Second / serviceTime)

	endlessPath = "/endless"
	answerText  = "done"
)

// An app reads a request's body, and then has it wait for one of its threads.
// Those keep time by a schedule, so that the abuse on the same machine takes none
// of their capacity. Like most real ones they work on for a client that has left.
type app struct {
	mu     sync.Mutex
	freeAt [threads]time.Time
	next   int
}

func startApp() *httptest.Server { return httptest.NewServer(new(app)) }

func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	time.Sleep(time.Until(a.book()))
	_, err := io.WriteString(w, answerText)
	if r.URL.Path == endlessPath {
		for piece := make([]byte, 32<<10); err == nil; {
			_, err = w.Write(piece)
		}
	}
}

// book returns when a request that comes now is done.
func (a *app) book() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.next = (a.next + 1) % threads
	freeAt := &a.freeAt[a.next]
	*freeAt = time.Now().Add(max(time.Until(*freeAt), 0) + serviceTime)
	return *freeAt
}
