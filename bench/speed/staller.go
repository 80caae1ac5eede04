package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
)

// A staller is the backend of a proxy that is to refuse: it keeps one request
// waiting, which fills a limit of one. Any other that gets through is answered
// with 200, and so fails the run.
type staller struct {
	*httptest.Server
	stalled chan chan struct{} // closing what it gives lets the request go
}

func newStaller() *staller {
	s := &staller{stalled: make(chan chan struct{})}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/stall" {
			return
		}
		resume := make(chan struct{})
		select {
		case s.stalled <- resume:
			<-resume
		case <-r.Context().Done():
		}
	}))
	return s
}

// occupy returns once a request through the proxy at addr has reached the staller.
func (s *staller) occupy(ctx context.Context, addr string) (release func(), _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/stall", nil)
	if err != nil {
		return nil, err
	}
	ended := make(chan string, 1)
	go func() {
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			ended <- err.Error()
			return
		}
		resp.Body.Close()
		ended <- resp.Status
	}()
	select {
	case resume := <-s.stalled:
		return func() { close(resume); <-ended }, nil
	case how := <-ended:
		return nil, fmt.Errorf("the request that should fill the limit ended with %s", how)
	}
}
