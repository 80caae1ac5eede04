package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// traffic is a request and its right answer.
type traffic struct {
	target  string
	upload  int  // bytes to POST
	padding int  // further headers, of 1 KiB each
	tenants int  // values of X-Tenant to go through
	close   bool // each request has a connection of its own

	answer  string
	pieces  int  // if set, the figure is for one of this many pieces of the answer
	refusal bool // the right answer is 503 or 429 instead
}

func (t traffic) headers() []string {
	headers := []string{
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
		"Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
		"Accept-Language: en-US,en;q=0.5",
		"Accept-Encoding: gzip, deflate, br",
		"Cookie: session=6f1c2a9be07d4c358a41d0f3b7e95c62; theme=dark",
	}
	for i := range t.padding {
		headers = append(headers, fmt.Sprintf("X-Claim-%02d: %s", i, strings.Repeat("eyJhbGciOi", 101)))
	}
	if t.close {
		headers = append(headers, "Connection: close")
	}
	return headers
}

func (t traffic) request(ctx context.Context, url string) (*http.Request, error) {
	method := http.MethodGet
	if t.upload > 0 {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, url+t.target, strings.NewReader(strings.Repeat("x", t.upload)))
	if err != nil {
		return nil, err
	}
	for _, header := range t.headers() {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	return req, nil
}

// try sends one request, and checks its answer.
func (t traffic) try(ctx context.Context, proxy site) error {
	req, err := t.request(ctx, proxy.url())
	if err != nil {
		return err
	}
	transport := &http.Transport{Protocols: new(http.Protocols), TLSClientConfig: &tls.Config{RootCAs: proxy.roots}}
	transport.Protocols.SetHTTP1(!proxy.HTTP2)
	transport.Protocols.SetUnencryptedHTTP2(proxy.HTTP2)
	defer transport.CloseIdleConnections()
	resp, err := (&http.Client{Transport: transport, Timeout: patience}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return t.check(resp)
}

// check compares a whole answer with the right one.
func (t traffic) check(resp *http.Response) error {
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	right := resp.StatusCode == http.StatusOK && string(body) == t.answer
	if t.refusal {
		right = resp.StatusCode == http.StatusServiceUnavailable || resp.StatusCode == http.StatusTooManyRequests
	}
	if !right {
		return fmt.Errorf("wrong answer: %s with %d bytes: %.80q", resp.Status, len(body), body)
	}
	return nil
}

// A report is the totals of a load.
type report struct {
	Requests, Bytes, Microseconds int
	SocketErrors                  int
	ErrorStatuses                 int // answers with a status of 400 or more
	MedianLatency                 int // in microseconds
}

// audit finds wrong answers by their totals. Reading each one would slow the
// load, and so change what is measured.
func (t traffic) audit(r report) error {
	wrong := r.ErrorStatuses
	if t.refusal {
		wrong = r.Requests - r.ErrorStatuses
	}
	switch {
	case r.SocketErrors > 0:
		return fmt.Errorf("%d socket errors in %d requests", r.SocketErrors, r.Requests)
	case r.Requests == 0:
		return fmt.Errorf("no answer in %d µs", r.Microseconds)
	case wrong > 0:
		return fmt.Errorf("%d of %d answers had the wrong status", wrong, r.Requests)
	case !t.refusal && r.Bytes < r.Requests*len(t.answer):
		return fmt.Errorf("%d bytes are too few for %d answers", r.Bytes, r.Requests)
	}
	return nil
}
