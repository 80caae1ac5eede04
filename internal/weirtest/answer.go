package weirtest

import (
	"encoding/json"
	"io"
	"net/http"
)

// An Answer is a response read to its end, or the error that came instead.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	Err    error
}

// Fetch sends one request without a body, on a connection of its own, so that
// the client never repeats it, and follows no redirect. It may be called from
// any goroutine.
func Fetch(method, url string, header http.Header) Answer {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return Answer{Err: err}
	}
	request.Header = header
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return Answer{Err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(body), Err: err}
}

// Refusal returns the code of weir's refusal, or "" if the answer is none.
func (a Answer) Refusal() string {
	var problem struct{ Code string }
	if json.Unmarshal([]byte(a.Body), &problem) != nil {
		return ""
	}
	return problem.Code
}
