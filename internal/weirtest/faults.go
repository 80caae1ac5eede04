package weirtest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// serveSpawned runs the app as a process of its own, on a host:port or a socket's
// path. That gives it more ways to go wrong:
//
//	/env/NAME     answers with a variable, or 404 if it is unset
//	/upgrade      switches protocols, and echoes
//	/doom/CODE    is like /hold, but then ends the process
//	/trap/CODE    makes the next SIGTERM end the process with that code
//	/stubborn     makes SIGTERM only print "ignoring SIGTERM"
//	/deafen       closes the listener, and lives on
//	/break        makes every later answer a 500
//	/hangup       closes every later connection unanswered, as a process that is ending does
//	/orphan       leaves behind a process that soon ends
//	/grow/MIB     takes that much more memory for good
func serveSpawned(address, barrier string) error {
	network := "tcp"
	if strings.HasPrefix(address, "/") {
		network = "unix"
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	app, mux := appHandler(barrier), http.NewServeMux()
	mux.Handle("/", app)
	mux.HandleFunc("/env/{name}", func(w http.ResponseWriter, r *http.Request) {
		value, set := os.LookupEnv(r.PathValue("name"))
		if !set {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, value)
	})
	mux.HandleFunc("/upgrade", func(w http.ResponseWriter, _ *http.Request) {
		if conn, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(conn, buffered)
		}
	})

	// A fault has its effect, answers with the process id, and hangs up.
	fault := func(pattern string, effect func(n int)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(r.PathValue("n"))
			effect(n)
			w.Header().Set("Connection", "close")
			fmt.Fprint(w, os.Getpid())
		})
	}
	var broken, hangsUp atomic.Bool
	fault("/doom/{n}", func(code int) {
		Fetch(http.MethodGet, fmt.Sprintf("%s/doom?pid=%d", barrier, os.Getpid()), nil)
		os.Exit(code)
	})
	fault("/trap/{n}", func(code int) { onTerm(func() { os.Exit(code) }) })
	fault("/stubborn", func(int) { onTerm(func() { fmt.Println("ignoring SIGTERM") }) })
	fault("/deafen", func(int) { listener.Close() })
	fault("/break", func(int) { broken.Store(true) })
	fault("/hangup", func(int) { hangsUp.Store(true) })
	fault("/orphan", func(int) { _ = exec.Command("sh", "-c", "sleep 0.01 &").Run() })
	fault("/grow/{n}", grow)

	_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case hangsUp.Load():
			panic(http.ErrAbortHandler)
		case broken.Load():
			w.WriteHeader(http.StatusInternalServerError)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	time.Sleep(Patience)
	return net.ErrClosed
}

func onTerm(f func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		for range signals {
			f()
		}
	}()
}

// grow takes memory outside the heap, where the race detector does not multiply it.
func grow(mib int) {
	pages, _ := syscall.Mmap(-1, 0, mib<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
}
