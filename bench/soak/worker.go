package main

import (
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

// workerArgument, followed by the journal's path, makes this program a worker.
const workerArgument = "soak-worker"

// serveIfWorker does not return in a worker. That has no signal handler, and
// finishes a request whose client has left.
func serveIfWorker() {
	if len(os.Args) != 3 || os.Args[1] != workerArgument {
		return
	}
	journal, err := openJournal(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	pid := os.Getpid()
	record := func(e event, id int) {
		if err := journal.write(e, pid, id); err != nil {
			log.Fatal(err)
		}
	}
	record(born, 0)
	mux := http.NewServeMux()
	mux.HandleFunc("/work/{id}/{wait}", func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		wait, _ := time.ParseDuration(r.PathValue("wait"))
		record(begun, id)
		body, _ := io.ReadAll(r.Body) // if it is cut, so is the checksum
		time.Sleep(wait)
		record(ended, id)
		fmt.Fprint(w, receipt(id, body))
	})
	log.Fatal(http.ListenAndServe(net.JoinHostPort(os.Getenv("HOST"), os.Getenv("PORT")), mux))
}

// receipt is the answer to a request.
func receipt(id int, body []byte) string { return fmt.Sprint(id, crc32.ChecksumIEEE(body)) }
