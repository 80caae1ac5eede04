package proxy

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/internal/http1"
)

// answerState is the part of a stream that writes the answer.
type answerState struct {
	bodiless bool
	ending   *http1.Head // the trailer, once it is known
	outbox   *outbox
	pace     pace
	over     bool // the handler has its outcome

	mu      sync.Mutex
	writing bool
}

func (s *stream) head(answer *http1.Head) {
	header := s.w.Header()
	answer.CopyTo(header, "")
	if answer.Status < 200 {
		// This makes net/http send a copy. If the stream were reset, it could
		// otherwise still be reading the map while that is cleared.
		header["Content-Length"] = nil
		s.guarded(0, func() error {
			s.w.WriteHeader(answer.Status)
			return nil
		})
		clear(header)
		return
	}
	for _, guessed := range [...]string{"Content-Type", "Date", "Content-Length"} {
		if _, ok := header[guessed]; !ok {
			header[guessed] = nil
		}
	}
	if answer.Length >= 0 && !s.x.grpc {
		header["Content-Length"] = []string{strconv.FormatInt(answer.Length, 10)}
	}
	if s.x.server.draining.Load() {
		header.Set("Connection", "close") // net/http turns it into GOAWAY
	}
	s.bodiless = answer.Bodiless(&s.x.request)
	s.w.WriteHeader(answer.Status)
}

func (s *stream) content(p []byte) {
	if !s.bodiless {
		s.staged = append(s.x.server.budget.grow(s.staged, len(p)), p...)
	}
}

func (s *stream) end(trailer *http1.Head) { s.ending = trailer }

func (s *stream) flush() {
	switch {
	case len(s.staged) > 0:
		if s.outbox == nil {
			s.outbox = newOutbox(&s.x.server.budget, s.x.server.opts.Buffer, s.write)
		}
		s.outbox.push(s.staged)
		s.staged = s.x.server.budget.shrink(s.staged) // the wait may be long
		s.outbox.keepsUp()
	case s.outbox == nil && s.x.answered():
		s.guarded(0, s.push) // the head, which flow control does not hold back
	}
}

// deliver leaves to net/http only what flow control cannot hold back, so that a
// stream is timed, and counted in the crowd, for as long as it holds memory.
func (s *stream) deliver() {
	if s.over {
		return
	}
	whole := s.link.outbox.keepsUp() && s.outbox.wait() && s.write(s.staged)
	s.staged = s.staged[:0]
	if s.ending != nil && len(s.ending.Fields()) > 0 {
		s.ending.CopyTo(s.w.Header(), http.TrailerPrefix)
	}
	s.leave(whole)
}

func (s *stream) cut() {
	if !s.over {
		s.x.stop(errGone)
		s.outbox.wait()
		s.leave(false)
	}
}

// leave lets the handler return.
func (s *stream) leave(whole bool) {
	s.over = true
	s.outcome <- whole
}

// write reports whether the client took p, a frame at a time, at its pace.
func (s *stream) write(p []byte) bool {
	for frame := range slices.Chunk(p, maxFrame) {
		if !s.guarded(len(frame), func() error {
			_, err := s.w.Write(frame)
			return cmp.Or(err, s.push())
		}) {
			return false
		}
	}
	return true
}

func (s *stream) push() error { return http.NewResponseController(s.w).Flush() }

// guarded makes a write of n bytes that a stop, or the client's slowness, can
// interrupt, and reports whether it went through.
func (s *stream) guarded(n int, write func() error) bool {
	start := time.Now()
	s.setWriting(true)
	if by := s.pace.by(start); !by.IsZero() {
		if s.guard == nil {
			s.guard = time.AfterFunc(by.Sub(start), s.interruptWrite)
		} else {
			s.guard.Reset(by.Sub(start))
		}
	}
	err := write()
	late := s.guard != nil && !s.guard.Stop()
	s.setWriting(false)
	s.pace.keptUp(time.Since(start), n)
	if err != nil || late {
		s.x.stop(errGone)
	}
	return err == nil
}

func (s *stream) setWriting(writing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing = writing
}

// interruptWrite resets the stream if a write is under way.
func (s *stream) interruptWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writing {
		_ = http.NewResponseController(s.w).SetWriteDeadline(time.Unix(1, 0)) // HTTP/2 supports it
	}
}
