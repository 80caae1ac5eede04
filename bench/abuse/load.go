package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	overload = 10
	// patience is how long an ordinary client waits.
	patience = 2 * time.Second
)

// The outcomes of an ordinary request.
const (
	served  = "served"
	refused = "refused"
	gaveUp  = "given up"
	failed  = "failed"
)

// offerLoad sends ordinary requests at a steady rate, whatever becomes of them,
// and reports those that end before ctx does. One in five is a POST, and one in seven HTTP/2.
func offerLoad(ctx context.Context, address string, report func(outcome string)) {
	one, two := &http.Transport{MaxIdleConnsPerHost: 1000}, &http.Transport{Protocols: new(http.Protocols)}
	two.Protocols.SetUnencryptedHTTP2(true)
	defer one.CloseIdleConnections()
	defer two.CloseIdleConnections()
	var requests sync.WaitGroup
	defer requests.Wait()
	for n, begun := 0, time.Now(); ctx.Err() == nil; n++ {
		time.Sleep(time.Until(begun.Add(time.Duration(n) * serviceTime / (threads * overload))))
		client, method, body := one, http.MethodGet, ""
		if n%5 == 0 {
			method, body = http.MethodPost, strings.Repeat("a", 1<<10)
		}
		if n%7 == 0 {
			client = two
		}
		requests.Go(func() {
			if outcome := ask(ctx, client, method, address, body); ctx.Err() == nil {
				report(outcome)
			}
		})
	}
}

func ask(ctx context.Context, client *http.Transport, method, address, body string) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address, strings.NewReader(body))
	if err != nil {
		return failed
	}
	var text []byte
	answer, err := client.RoundTrip(request)
	if err == nil {
		defer answer.Body.Close()
		text, err = io.ReadAll(answer.Body)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return gaveUp
	case err != nil:
		return failed
	case answer.StatusCode == http.StatusServiceUnavailable:
		return refused
	case string(text) == answerText:
		return served
	}
	return failed
}
