package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// An app is the backend for what nginx cannot be: it reads uploads, sends events,
// echoes WebSockets, and keeps a request waiting.
type app struct {
	*httptest.Server
	stalled chan chan struct{} // closing what it gives lets the request go
}

const (
	event      = `data: {"choices":[{"index":0,"delta":{"content":"word"}}],"model":"example"}` + "\n\n"
	events     = 20
	eventPause = 2 * time.Millisecond
)

func eventStream() traffic {
	return traffic{target: "/events", answer: strings.Repeat(event, events), pieces: events}
}

func newApp() *app {
	a := &app{stalled: make(chan chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, hello) })
	mux.HandleFunc("/upload", func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, r.Body, make([]byte, 128<<10)) // a short count tells
		fmt.Fprintln(w, n, "bytes")
	})
	mux.HandleFunc("/events", sendEvents)
	mux.HandleFunc("/echo", echo)
	mux.HandleFunc("/stall", a.stall)
	a.Server = httptest.NewServer(mux)
	return a
}

func sendEvents(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for range events {
		fmt.Fprint(w, event)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(eventPause)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the client has gone
	for ctx := context.Background(); ; {
		if kind, message, err := conn.Read(ctx); err != nil || conn.Write(ctx, kind, message) != nil {
			return
		}
	}
}

func (a *app) stall(_ http.ResponseWriter, r *http.Request) {
	resume := make(chan struct{})
	select {
	case a.stalled <- resume:
		<-resume
	case <-r.Context().Done():
	}
}

// occupy fills a proxy's limit of one: it returns once a request through it waits in the app.
func (a *app) occupy(ctx context.Context, proxy site) (release func(), _ error) {
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = traffic{target: "/stall"}.try(ctx, proxy)
	}()
	select {
	case resume := <-a.stalled:
		return func() { close(resume); <-ended }, nil
	case <-ended:
		return nil, errors.Join(errors.New("the request that should fill the limit has ended"), err)
	}
}
