package worker

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/weir/weir/internal/process"
)

// maxSpool bounds the output that waits on disk for a request's body to end.
const maxSpool = 256 << 20

// An exitError is a command's failure, which its caller may be told.
type exitError string

func (e exitError) Error() string  { return "the command exited with " + string(e) }
func (e exitError) Public() string { return e.Error() }

// A run is an Exec command at work on one request.
type run struct {
	runner *runner
	group  *process.Group
	ctx    context.Context // the group is killed when it ends
	end    context.CancelCauseFunc
	output *os.File
	file   *os.File      // the spool, if there is one
	fed    chan struct{} // closed when the request's body has ended
}

// feed gives the command the request's body, and kills it if that is cut. A
// command need not read all of it.
func (r *run) feed(input *os.File, body io.Reader) {
	defer close(r.fed)
	_, err := io.Copy(input, body)
	if _, unwanted := errors.AsType[*os.PathError](err); unwanted {
		_, err = io.Copy(io.Discard, body)
	}
	if err != nil {
		r.end(err)
	} else {
		input.Close()
	}
}

// Read returns the command's output, and io.EOF only if the command has succeeded.
func (r *run) Read(p []byte) (int, error) {
	n, err := r.output.Read(p)
	if err == nil {
		return n, nil
	}
	<-r.group.Exited()
	switch {
	case r.ctx.Err() != nil:
		return n, errors.New("the command was killed: " + context.Cause(r.ctx).Error()) // which must not pass for io.EOF
	case !r.group.Succeeded():
		return n, exitError(r.group.Exit())
	}
	return n, err
}

// spool moves output to a file until the request's body has ended, and returns
// it. Many clients read nothing before they have sent all, and a filter reads no
// more while its output waits. Where no file can be made, the client has to read.
func (r *run) spool() (io.Reader, error) {
	var size int64
	for ended := false; !ended && size < maxSpool && !r.isFed(); {
		if r.file == nil {
			var err error
			if r.file, err = os.CreateTemp("", "weir"); err != nil {
				break
			}
			os.Remove(r.file.Name())
		}
		n, err := io.CopyN(r.file, r, 32<<10)
		if size, ended = size+n, errors.Is(err, io.EOF); err != nil && !ended {
			return nil, err
		}
	}
	if size == 0 {
		return http.NoBody, nil
	}
	return io.NewSectionReader(r.file, 0, size), nil
}

func (r *run) isFed() bool {
	select {
	case <-r.fed:
		return true
	default:
		return false
	}
}

// Close kills what is left of the command, and returns when that has gone.
func (r *run) Close() error {
	r.end(nil)
	<-r.group.Gone()
	r.runner.track(r.group.PID, false)
	if r.file != nil {
		r.file.Close()
	}
	return nil
}
