package main

import (
	"context"
	"io"
	"net/http"
	"time"
)

// A client keeps its connections to one weir.
type client struct {
	http.Client
	url string
}

func newClient(addr string) *client {
	return &client{http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 5000}, Timeout: time.Minute}, "http://" + addr}
}

// get reports whether the app answered, as opposed to weir.
func (c *client) get(ctx context.Context, header http.Header) (served bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, nil)
	if err != nil {
		return false, err
	}
	req.Header = header
	resp, err := c.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode == http.StatusOK, err
}
