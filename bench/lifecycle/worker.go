package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

// workerArgument, followed by an address and a delay, makes this program a worker.
const workerArgument = "lifecycle-worker"

// serveIfWorker does not return in a worker, which answers with its process id
// and the time at which it began.
func serveIfWorker() {
	if len(os.Args) != 4 || os.Args[1] != workerArgument {
		return
	}
	began := time.Now()
	delay, _ := time.ParseDuration(os.Args[3])
	time.Sleep(delay)
	log.Fatal(http.ListenAndServe(os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, os.Getpid(), began.UnixNano())
	})))
}

// identify asks the worker behind addr who it is.
func identify(ctx context.Context, addr string) (pid int, began time.Time, err error) {
	body, err := get(ctx, addr)
	if err != nil {
		return 0, began, err
	}
	var nanoseconds int64
	_, err = fmt.Sscan(body, &pid, &nanoseconds)
	return pid, time.Unix(0, nanoseconds), err
}

// get asks for / on a new connection, and wants 200.
func get(ctx context.Context, addr string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s: %s", addr, response.Status, body)
	}
	return string(body), err
}
