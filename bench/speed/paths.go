package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A path is one kind of traffic.
type path struct {
	name, title string
	target      string
	upload      int    // bytes to POST
	answer      []byte // what the backend says
	close       bool   // each request has a connection of its own
	refused     bool   // the proxy is at its limit, with no queue
	idle        bool   // there is no load, and the figure is memory
}

func (p path) String() string { return p.name }

func allPaths() []path {
	small := []byte("Hello, world!\n")
	return []path{
		{name: "get", title: "small GET", target: "/small", answer: small},
		{name: "post", title: "4 KiB POST", target: "/upload", upload: 4096, answer: []byte("4096 bytes\n")},
		{name: "connect", title: "a connection a request", target: "/small", answer: small, close: true},
		{name: "large", title: "1 MiB answer", target: "/large", answer: largeAnswer()},
		{name: "refuse", title: "a refusal", target: "/small", refused: true},
		{name: "idle", title: "idle memory", target: "/small", answer: small, idle: true},
	}
}

// largeAnswer is 1 MiB in which no two lines are alike.
func largeAnswer() (answer []byte) {
	for line := 0; len(answer) < 1<<20; line++ {
		answer = fmt.Appendf(answer, "%015d\n", line)
	}
	return answer
}

func (p path) headers() []string {
	headers := []string{
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
		"Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
		"Accept-Language: en-US,en;q=0.5",
		"Accept-Encoding: gzip, deflate, br",
		"Cookie: session=6f1c2a9be07d4c358a41d0f3b7e95c62; theme=dark",
	}
	if p.close {
		headers = append(headers, "Connection: close")
	}
	return headers
}

// check sends one request, and compares the whole answer with the right one.
func (p path) check(ctx context.Context, addr string) error {
	method := http.MethodGet
	if p.upload > 0 {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://"+addr+p.target, bytes.NewReader(make([]byte, p.upload)))
	if err != nil {
		return err
	}
	req.Close = true
	for _, header := range p.headers() {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	right := resp.StatusCode == http.StatusOK && bytes.Equal(body, p.answer)
	if p.refused {
		right = resp.StatusCode == http.StatusServiceUnavailable || resp.StatusCode == http.StatusTooManyRequests
	}
	if !right {
		return fmt.Errorf("wrong answer: %s with %d bytes: %.80q", resp.Status, len(body), body)
	}
	return nil
}
