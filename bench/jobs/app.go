package main

import (
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

const (
	// workerArgument, followed by the database's URL, makes this program a worker.
	workerArgument = "jobs-worker"
	// The database runs knee queries at once, so more workers than that gain nothing.
	knee      = 12
	queryTime = 10 * time.Millisecond
)

// serveIfWorker does not return in a worker, which makes one query at a time.
func serveIfWorker() {
	if len(os.Args) != 3 || os.Args[1] != workerArgument {
		return
	}
	var one sync.Mutex
	http.HandleFunc("POST /work", func(w http.ResponseWriter, r *http.Request) {
		one.Lock()
		defer one.Unlock()
		_, _ = io.Copy(io.Discard, r.Body)
		if response, err := http.Get(os.Args[2]); err != nil {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			response.Body.Close()
		}
	})
	log.Fatal(http.ListenAndServe(net.JoinHostPort(os.Getenv("HOST"), os.Getenv("PORT")), nil))
}

func database() http.HandlerFunc {
	connections := make(chan struct{}, knee)
	return func(http.ResponseWriter, *http.Request) {
		connections <- struct{}{}
		time.Sleep(queryTime)
		<-connections
	}
}
