package demo

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// AppArgument is the hidden subcommand by which weir runs the demo's app.
const AppArgument = "demo-app"

// The app and its database sleep where real ones would compute, so that the
// demo goes the same way on any machine.
const (
	appTime   = 10 * time.Millisecond
	queryTime = 30 * time.Millisecond
	// thrashing is the efficiency that the database loses for each multiple of its width.
	thrashing = 0.3
)

// ServeApp is a worker like those of gunicorn or PHP-FPM: it handles one request
// at a time, and each makes one query to the database at the given URL.
func ServeApp(address, databaseURL string) error {
	var serial sync.Mutex
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		serial.Lock()
		defer serial.Unlock()
		time.Sleep(appTime)
		result, err := http.Get(databaseURL)
		if err != nil {
			http.Error(w, "the database is down", http.StatusInternalServerError)
			return
		}
		result.Body.Close()
		fmt.Fprintln(w, "hello")
	})
	return http.ListenAndServe(address, mux)
}

// A database runs up to width queries at full speed. More than that share it,
// and get in each other's way, so that it does less in all.
type database struct {
	width, running atomic.Int64
}

func (d *database) ServeHTTP(http.ResponseWriter, *http.Request) {
	crowding := max(1, float64(d.running.Add(1))/float64(d.width.Load()))
	defer d.running.Add(-1)
	time.Sleep(time.Duration(float64(queryTime) * crowding * (1 + thrashing*(crowding-1))))
}
