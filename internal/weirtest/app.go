package weirtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// appArgument makes a test binary serve as an app.
const appArgument = "weirtest-app"

// An App is a small HTTP server for weir to spawn or address. Like most real
// ones it keeps working when a client leaves; it has no signal handler.
//
//	.../hold/NAME    waits until the test releases it (see [App.Next]), then is like /
//	/sleep/DURATION  waits that long, then is like /
//	/status/CODE     answers with that status
//	/echo            answers with the request's body
//	/exit/CODE       ends the process: for a spawned app only
//	/                answers with the process id
//
// A spawned one can also be made to misbehave: see faults.go.
type App struct {
	t       testing.TB
	barrier string // the URL at which /hold waits, in the test's process
	address string // where a spawned one listens
	held    chan Held
}

// Held is a request that has reached the app and waits there.
type Held struct {
	Name string
	PID  int
	// Release lets it be answered. The end of the test does that too.
	Release func()
}

// NewApp returns an app that is not yet running.
func NewApp(t testing.TB) *App {
	a := &App{t: t, address: "127.0.0.1:{port}", held: make(chan Held)}
	barrier := httptest.NewServer(http.HandlerFunc(a.hold))
	t.Cleanup(barrier.Close)
	a.barrier = barrier.URL
	return a
}

// On has a spawned app listen elsewhere than on {port}. A test that counts starts,
// exits or log lines gives {socket}, since another test may take a port first.
func (a *App) On(address string) *App {
	a.address = address
	return a
}

// Command returns the arguments by which weir spawns the app.
func (a *App) Command() []string {
	self, err := os.Executable()
	require.NoError(a.t, err)
	return []string{self, appArgument, a.address, a.barrier}
}

// Serve runs the app in the test's process, and returns its host:port.
func (a *App) Serve() string {
	server := httptest.NewServer(appHandler(a.barrier))
	a.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Next waits for a request to /hold.
func (a *App) Next() (held Held) {
	a.t.Helper()
	select {
	case held = <-a.held:
	case <-time.After(Patience):
		require.FailNow(a.t, "no request reached the app")
	}
	return held
}

func (a *App) hold(_ http.ResponseWriter, r *http.Request) {
	pid, _ := strconv.Atoi(r.FormValue("pid"))
	released := make(chan struct{})
	select {
	case a.held <- Held{Name: r.URL.Path[1:], PID: pid, Release: sync.OnceFunc(func() { close(released) })}:
	case <-a.t.Context().Done():
	}
	select {
	case <-released:
	case <-a.t.Context().Done():
	}
}

func appHandler(barrier string) http.Handler {
	identify := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Getpid()) }
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if _, name, hold := strings.Cut(r.URL.Path, "/hold/"); hold {
			Fetch(http.MethodGet, fmt.Sprintf("%s/%s?pid=%d", barrier, name, os.Getpid()), nil)
		}
		identify(w, r)
	})
	mux.HandleFunc("/sleep/{duration}", func(w http.ResponseWriter, r *http.Request) {
		duration, _ := time.ParseDuration(r.PathValue("duration"))
		time.Sleep(duration)
		identify(w, r)
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		w.WriteHeader(code)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/exit/{code}", func(_ http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		os.Exit(code)
	})
	return mux
}
