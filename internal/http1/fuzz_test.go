package http1

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The property of all three targets: a message reads the same whole, split at
// every byte and split once, and what would be forwarded, net/http reads as that one message.

func FuzzRequest(f *testing.F) { fuzz(f, Request, "") }
func FuzzAnswer(f *testing.F)  { fuzz(f, Answer, "") }
func FuzzChunks(f *testing.F)  { fuzz(f, Request, chunked) }

func fuzz(f *testing.F, part Part, prefix string) {
	seed := func(of Part, text string) {
		if rest, ok := strings.CutPrefix(text, prefix); ok && of == part && len(rest) < 500 {
			f.Add(rest, uint16(len(rest)/2))
		}
	}
	for _, c := range goodMessages {
		seed(c.part, c.text)
	}
	for _, c := range badMessages {
		seed(c.part, c.text)
	}
	f.Fuzz(func(t *testing.T, text string, split uint16) {
		text = prefix + text
		m := readAll(part, text)
		sameReading(t, m, read(part, text, 1, 1))
		sameReading(t, m, read(part, text, len(prefix)+1+int(split), len(text)))
		if m.whole {
			agreesWithNetHTTP(t, m)
		}
	})
}

func sameReading(t *testing.T, want, got *message) {
	if want.whole != got.whole || (want.err == nil) != (got.err == nil) ||
		want.whole && (want.rest != got.rest || want.written() != got.written()) {
		require.Equal(t, want, got)
	}
}

func agreesWithNetHTTP(t *testing.T, m *message) {
	h, text := &m.head, m.written()
	var header http.Header
	var body io.ReadCloser
	var in *bufio.Reader
	// Two things are the worker's to judge, and net/http is stricter with them
	// than most: what the target means, and which trailers may be announced.
	if h.part == Request {
		text = strings.Replace(text, " "+string(h.Target())+" ", " / ", 1)
		in = bufio.NewReaderSize(strings.NewReader(text), len(text))
		request, err := http.ReadRequest(in)
		skipBadTrailer(t, err)
		require.Equal(t, string(h.Method()), request.Method)
		require.Equal(t, string(h.Get(Host)), request.Host)
		header, body = request.Header, request.Body
	} else {
		in = bufio.NewReaderSize(strings.NewReader(text), len(text))
		answer, err := http.ReadResponse(in, nil)
		skipBadTrailer(t, err)
		defer answer.Body.Close()
		require.Equal(t, h.Status, answer.StatusCode)
		if h.Bodiless(new(Head)) {
			return
		}
		header, body = answer.Header, answer.Body
	}

	content, err := io.ReadAll(body)
	require.NoError(t, err)
	require.Equal(t, m.content, string(content))
	_, err = in.ReadByte()
	require.Equal(t, io.EOF, err, "bytes after the message")
	for _, f := range h.Fields() {
		if key := string(h.Key(f)); f.Name == Other && !strings.EqualFold(key, "Trailer") {
			require.Contains(t, header.Values(key), string(h.Value(f)))
		}
	}
}

func skipBadTrailer(t *testing.T, err error) {
	if err != nil && strings.HasPrefix(err.Error(), "bad trailer key") {
		t.SkipNow()
	}
	require.NoError(t, err)
}
