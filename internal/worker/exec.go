package worker

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/weir/weir/internal/process"
)

// A runner answers each request by running an Exec pool's command.
type runner struct {
	opts *Options

	mu      sync.Mutex
	running map[int]bool // by Group.PID
}

// Release does nothing, as nothing is held before a request comes.
func (r *runner) Release() {}

// RoundTrip runs the command. Output up to the buffer's size is answered only
// once the command has succeeded. More is streamed, and ends in an error if the
// command fails.
func (r *runner) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "" && request.URL.Opaque != "" || strings.ContainsRune(request.URL.Path, 0) {
		const why = "the path is not valid in PATH_INFO\n"
		return answer(http.StatusBadRequest, "text/plain", int64(len(why)), strings.NewReader(why)), nil
	}
	run, err := r.start(request)
	if err != nil {
		return nil, err
	}
	held, err := io.ReadAll(io.LimitReader(run, r.opts.Buffer+1))
	if err == nil && int64(len(held)) <= r.opts.Buffer {
		run.Close()
		return answer(http.StatusOK, r.opts.ContentType, int64(len(held)), bytes.NewReader(held)), nil
	}
	var spooled io.Reader
	if err == nil {
		spooled, err = run.spool()
	}
	if err != nil {
		run.Close()
		return nil, err
	}
	streamed := answer(http.StatusOK, r.opts.ContentType, -1, nil)
	streamed.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(held), spooled, run), run}
	return streamed, nil
}

func answer(status int, contentType string, length int64, body io.Reader) *http.Response {
	header := http.Header{"Content-Type": {contentType}, "X-Content-Type-Options": {"nosniff"}}
	return &http.Response{StatusCode: status, Header: header, ContentLength: length, Body: io.NopCloser(body)}
}

// variables returns what the command is told of a request. The path is cleaned,
// as it was to choose the route.
func variables(request *http.Request) []string {
	clean := path.Clean("/" + request.URL.Path)
	if strings.HasSuffix(request.URL.Path, "/") && clean != "/" {
		clean += "/"
	}
	return []string{
		"REQUEST_METHOD=" + request.Method,
		"PATH_INFO=" + clean,
		"QUERY_STRING=" + request.URL.RawQuery,
		"CONTENT_TYPE=" + request.Header.Get("Content-Type"),
		"REQUEST_ID=" + request.Header.Get("X-Request-Id"),
	}
}

func (r *runner) start(request *http.Request) (*run, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		input.Close()
		return nil, err
	}
	defer stdout.Close()
	command := process.Command{Args: r.opts.Command, Env: environment(variables(request)...), Input: stdin, Output: stdout}
	group, err := r.opts.Reaper.Start(command)
	if err != nil {
		input.Close()
		output.Close()
		return nil, advise(command.Args[0], err)
	}
	r.track(group.PID, true)

	ctx, end := context.WithCancelCause(request.Context())
	one := &run{runner: r, group: group, ctx: ctx, end: end, output: output, fed: make(chan struct{})}
	context.AfterFunc(ctx, func() {
		group.Signal(syscall.SIGKILL) // first, or it could take a cut input for a whole one
		input.Close()
		output.Close()
	})
	go one.feed(input, request.Body)
	return one, nil
}

func (r *runner) track(pid int, running bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if running {
		r.running[pid] = true
	} else {
		delete(r.running, pid)
	}
}

func (r *runner) pids() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.running))
}
