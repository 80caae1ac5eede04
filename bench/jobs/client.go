package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

var errRefused = errors.New("a job was refused")

// A client keeps its connections to one weir.
type client struct {
	*http.Transport
	addr string
}

func newClient(addr string) client {
	return client{&http.Transport{MaxIdleConnsPerHost: submitters}, addr}
}

func (c client) call(ctx context.Context, method, path, prefer string, body []byte) (status int, location, text string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.addr+path, bytes.NewReader(body))
	if err != nil {
		return 0, "", "", err
	}
	request.Header.Set("Prefer", prefer)
	response, err := c.RoundTrip(request)
	if err != nil {
		return 0, "", "", err
	}
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	return response.StatusCode, response.Header.Get("Location"), string(all), err
}

// submit returns the job's location. The head of a 202 is a promise, even if its body is cut.
func (c client) submit(ctx context.Context, body []byte) (string, error) {
	status, location, text, err := c.call(ctx, http.MethodPost, "/work", "respond-async", body)
	switch {
	case status == http.StatusAccepted:
		return location, nil
	case err != nil:
		return "", err
	}
	return "", fmt.Errorf("%w: %d %s", errRefused, status, text)
}
