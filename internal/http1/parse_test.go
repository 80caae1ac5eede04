package http1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// message is all that reading some bytes gave.
type message struct {
	head    Head
	body    Body
	content string
	rest    string
	whole   bool
	err     error
}

// read parses text in pieces of at most step bytes, after a first piece of first.
func read(part Part, text string, first, step int) *message {
	m := new(message)
	m.head.Reset(part)
	headDone := false
	for size := first; text != "" && m.err == nil && !m.whole; size = step {
		p := []byte(text[:min(size, len(text))])
		var n int
		if headDone {
			var content []byte
			n, content, m.err = m.body.Feed(p)
			m.content += string(content)
		} else if n, headDone, m.err = m.head.Feed(p); headDone {
			m.body.Reset(part, m.head.Length)
		}
		text, m.whole = text[n:], headDone && m.err == nil && m.body.Done()
	}
	m.rest = text
	if headDone && m.err == nil && text == "" {
		m.whole = m.body.Closed()
	}
	return m
}

func readAll(part Part, text string) *message { return read(part, text, len(text), len(text)) }

// written is the message as a relay would send it on.
func (m *message) written() string {
	h := &m.head
	dst := h.AppendStatusLine(nil)
	if h.part == Request {
		dst = h.AppendRequestLine(nil)
	}
	framing := Framing{Length: h.Length}
	for _, f := range h.Fields() {
		if f.Name == ContentLength || f.Name == TransferEncoding {
			dst = framing.Append(dst, h, f)
		} else {
			dst = h.AppendField(dst, f)
		}
	}
	dst = AppendContent(append(framing.Finish(dst), CRLF...), h.Length, []byte(m.content))
	return string(AppendEnd(dst, h.Length, &m.body.Trailer))
}

const (
	get     = "GET / HTTP/1.1\r\nHost: a\r\n"
	chunked = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
	ok200   = "HTTP/1.1 200 OK\r\n"
)

var goodMessages = map[string]struct {
	part       Part
	text, want string // an empty want means unchanged
}{
	"plain":              {Request, get + "\r\n", ""},
	"case and order":     {Request, "GET / HTTP/1.1\r\nz-LAST: 1\r\nhOsT: a\r\nz-last: 2\r\n\r\n", ""},
	"odd target":         {Request, "GET //a;b/%2F/../é?x=%zz HTTP/1.1\r\nHost: a\r\n\r\n", ""},
	"absolute target":    {Request, "GET http://b/c HTTP/1.1\r\nHost: [::1]:80\r\n\r\n", ""},
	"asterisk":           {Request, "OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n", ""},
	"leading empty line": {Request, "\r\n" + get + "\r\n", get + "\r\n"},
	"space around value": {Request, get + "A:\t b\tc \r\nB:\r\n\r\n", get + "A: b\tc\r\nB: \r\n\r\n"},
	"length":             {Request, get + "content-length: 3\r\n\r\nabc", ""},
	"same length twice":  {Request, get + "Content-Length: 03, 3\r\nContent-Length: 3\r\n\r\nabc", get + "Content-Length: 3\r\n\r\nabc"},
	"chunks": {Request, chunked + "1 ;x=y\r\na\r\n00A\r\n0123456789\r\n0\r\nSum: 1\r\nHost: b\r\n\r\n",
		chunked + "b\r\na0123456789\r\n0\r\nSum: 1\r\n\r\n"},

	"no reason":          {Answer, "HTTP/1.1 200\r\nContent-Length: 0\r\n\r\n", "HTTP/1.1 200 \r\nContent-Length: 0\r\n\r\n"},
	"until close":        {Answer, "HTTP/1.0 404 Not Found\r\n\r\nabc", "HTTP/1.1 404 Not Found\r\n\r\nabc"},
	"bare LF":            {Answer, "HTTP/1.0 200 OK\nA: b\n\nabc", ok200 + "A: b\r\n\r\nabc"},
	"folded":             {Answer, ok200 + "A: b\r\n\tc\r\nB:\r\n d\r\n\r\n", ok200 + "A: b   c\r\nB: d\r\n\r\n"},
	"space before colon": {Answer, ok200 + "A : b\r\n\r\n", ok200 + "A: b\r\n\r\n"},
	"chunks beat length": {Answer, ok200 + "Content-Length: 9\r\nTransfer-Encoding: Chunked\r\n\r\n1 \na\n0\n\n",
		ok200 + "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"},
}

var badMessages = map[string]struct {
	part Part
	text string
	want error
}{
	"TLS":                  {Request, "\x16\x03\x01", errRequestLine},
	"no version":           {Request, "GET /\r\n", errRequestLine},
	"two spaces":           {Request, "GET  / HTTP/1.1\r\n", errRequestLine},
	"space in target":      {Request, "GET /a b HTTP/1.1\r\n", errRequestLine},
	"relative target":      {Request, "GET a/b HTTP/1.1\r\n", errTarget},
	"control in target":    {Request, "GET /\x00 HTTP/1.1\r\n", errRequestLine},
	"GET asterisk":         {Request, "GET * HTTP/1.1\r\n", errTarget},
	"version 2":            {Request, "GET / HTTP/2.0\r\n", ErrVersion},
	"bare LF":              {Request, get + "A: b\n\r\n", errLineEnd},
	"bare CR":              {Request, get + "A: b\rC: d\r\n\r\n", errControl},
	"NUL in long value":    {Request, get + "A: 0123456789\x00123456789\r\n\r\n", errControl},
	"DEL in long value":    {Request, get + "A: 0123456789\x7f123456789\r\n\r\n", errControl},
	"folded":               {Request, get + "A: b\r\n c\r\n\r\n", errFolded},
	"space before colon":   {Request, get + "Content-Length : 1\r\n\r\n", errName},
	"no name":              {Request, get + ": b\r\n\r\n", errName},
	"no colon":             {Request, get + "A\r\n\r\n", errName},
	"no host":              {Request, "GET / HTTP/1.1\r\n\r\n", errHost},
	"two hosts":            {Request, get + "Host: a\r\n\r\n", errHost},
	"path in host":         {Request, "GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", errHost},
	"both lengths":         {Request, get + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", errBothLengths},
	"differing lengths":    {Request, get + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", errLength},
	"signed length":        {Request, get + "Content-Length: +1\r\n\r\n", errLength},
	"empty length":         {Request, get + "Content-Length:\r\n\r\n", errLength},
	"huge length":          {Request, get + "Content-Length: 18446744073709551617\r\n\r\n", errLength},
	"chunked not last":     {Request, get + "Transfer-Encoding: chunked, gzip\r\n\r\n", errNotChunked},
	"chunked twice":        {Request, get + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n", errNotChunked},
	"Kelvin sign":          {Request, get + "Transfer-Encoding: chun\u212aed\r\n\r\n", errNotChunked},
	"chunked in 1.0":       {Request, "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", errNotChunked},
	"another coding":       {Request, get + "Transfer-Encoding: gzip, chunked\r\n\r\n", ErrCoding},
	"chunk size with 0x":   {Request, chunked + "0x1\r\n", errChunk},
	"chunk size and space": {Request, chunked + "1 \r\n", errChunk},
	"huge chunk":           {Request, chunked + "10000000000000001\r\n", errChunk},
	"chunk with bare LF":   {Request, chunked + "1;\na\r\n", errChunk},
	"CR in extension":      {Request, chunked + "1;a\rb\r\n", errChunk},
	"chunk too long":       {Request, chunked + "1\r\nab\r\n", errChunk},
	"endless extension":    {Request, chunked + "1;" + strings.Repeat("a", maxChunkLine), errChunk},
	"bad trailer":          {Request, chunked + "0\r\nGET / HTTP/1.1\r\n\r\n", errName},

	"not HTTP":                 {Answer, "SSH-2.0-OpenSSH\r\n", errStatusLine},
	"short status":             {Answer, "HTTP/1.1 20 OK\r\n", errStatusLine},
	"answer's lengths differ":  {Answer, ok200 + "Content-Length: 1, 2\r\n\r\n", errLength},
	"answer with a bare CR":    {Answer, ok200 + "A: b\rC: d\r\n\r\n", errControl},
	"answer begins with space": {Answer, ok200 + " A: b\r\n\r\n", errFolded},
}

func TestGoodMessagesPassHoweverTheyAreSplit(t *testing.T) {
	for name, c := range goodMessages {
		t.Run(name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.text
			}
			for first := 1; first <= len(c.text); first++ {
				for _, step := range []int{1, len(c.text)} {
					m := read(c.part, c.text, first, step)
					require.NoError(t, m.err)
					require.True(t, m.whole)
					require.Equal(t, c.want, m.written())
				}
			}
		})
	}
}

func TestBadMessagesFailHoweverTheyAreSplit(t *testing.T) {
	for name, c := range badMessages {
		t.Run(name, func(t *testing.T) {
			for first := 1; first <= min(len(c.text), 200); first++ {
				require.Equal(t, c.want, read(c.part, c.text, first, len(c.text)).err)
			}
			require.Equal(t, c.want, read(c.part, c.text, 1, 1).err)
		})
	}
}

func TestReadingStopsAtTheEndOfTheMessage(t *testing.T) {
	for _, first := range []string{get + "\r\n", get + "Content-Length: 1\r\n\r\na", chunked + "1\r\na\r\n0\r\n\r\n"} {
		assert.Equal(t, get, readAll(Request, first+get).rest)
	}
}

func TestHeadOfExactlyTheLimitIsTheLargest(t *testing.T) {
	head := func(size int) string { return get + "A: " + strings.Repeat("a", size-len(get)-7) + "\r\n\r\n" }
	assert.Equal(t, head(MaxHead), readAll(Request, head(MaxHead)).written())
	assert.Equal(t, ErrTooLarge, readAll(Request, head(MaxHead+1)).err)
}

func TestCutBodyIsNotWhole(t *testing.T) {
	assert.False(t, readAll(Answer, ok200+"Content-Length: 2\r\n\r\na").whole)
	assert.False(t, readAll(Answer, ok200+"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n").whole)
}

func TestConnectionHeader(t *testing.T) {
	type meaning struct{ close, upgrade bool }
	for text, want := range map[string]meaning{
		get:                  {},
		"GET / HTTP/1.0\r\n": {close: true},
		"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n":             {},
		get + "Connection: CLOSE, keep-alive\r\n":                  {close: true},
		get + "Connection: keep-alive, Upgrade\r\nUpgrade: ws\r\n": {upgrade: true},
		get + "Connection: upgrade\r\n":                            {},
		"GET / HTTP/1.0\r\nConnection: upgrade\r\nUpgrade: ws\r\n": {close: true},
	} {
		h := &readAll(Request, text+"\r\n").head
		assert.Equal(t, want, meaning{h.Close, h.Upgrade}, text)
	}
}

func TestConnectionCannotStripFramingOrHost(t *testing.T) {
	h := &readAll(Request, get+"Connection: host, content-length, x-a\r\nContent-Length: 0\r\nX-A: 1\r\nX-B: 2\r\n\r\n").head
	var names []Name
	for _, f := range h.Fields() {
		names = append(names, f.Name)
	}
	assert.Equal(t, []Name{Host, Connection, ContentLength, HopByHop, Other}, names)
}

func TestEveryControlCharacterIsFoundAtEveryPlace(t *testing.T) {
	for c := range 256 {
		for at := range 80 {
			text := []byte("\t" + strings.Repeat("\xff~ ", 30))
			text[at] = byte(c)
			want := len(text)
			if c < 0x20 && c != '\t' || c == 0x7f {
				want = at
			}
			require.Equal(t, want, indexControl(text), "byte %#x", c)
		}
	}
}

func TestCompactKeepsAnUnfinishedHeadInLessMemory(t *testing.T) {
	var h Head
	h.Reset(Request)
	_, _, err := h.Feed([]byte("GET /" + strings.Repeat("a", 8000)))
	require.NoError(t, err)
	h.Reset(Request)
	_, _, err = h.Feed([]byte("GET /b HTTP/1.1\r\nHost: a\r\nX: "))
	require.NoError(t, err)
	h.Compact()
	assert.Less(t, h.Footprint(), 1000)
	_, done, err := h.Feed([]byte("y\r\n\r\n"))
	require.NoError(t, err)
	assert.True(t, done)
	assert.Equal(t, "/b a y", string(h.Target())+" "+string(h.Get(Host))+" "+string(h.Lookup("x")))
}
