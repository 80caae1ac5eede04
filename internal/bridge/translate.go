package bridge

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
)

// translate reads a request from c, has target answer it, and writes the answer to c.
func (c *Conn) translate(target Target) error {
	request, err := c.readRequest()
	if err != nil {
		target.Release()
		return err
	}
	answer, err := target.RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()

	length := answer.ContentLength
	if length < 0 || len(answer.Trailer) > 0 {
		length = http1.Chunked
	}
	head := http1.AppendAnnouncement(appendHead(nil, answer.StatusCode, answer.Header), answer.Trailer)
	switch status := answer.StatusCode; {
	case length == http1.Chunked:
		head = append(head, "Transfer-Encoding: chunked\r\n"...)
	case length > 0, status != http.StatusNoContent && status != http.StatusNotModified:
		head = append(strconv.AppendInt(append(head, "Content-Length: "...), length, 10), http1.CRLF...)
	}
	if err := c.send(append(head, "Connection: close\r\n\r\n"...)); err != nil {
		return err
	}
	return c.sendBody(answer, length)
}

func appendHead(dst []byte, status int, header http.Header) []byte {
	dst = strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(status), 10)
	dst = append(append(append(dst, ' '), http.StatusText(status)...), http1.CRLF...)
	return http1.AppendHeader(dst, header)
}

func (c *Conn) sendBody(answer *http.Response, length int64) error {
	for buffer := make([]byte, 512); ; {
		n, err := answer.Body.Read(buffer)
		piece := http1.AppendContent(nil, length, buffer[:n])
		if errors.Is(err, io.EOF) {
			var trailer http1.Head
			if err := trailer.ReadTrailer(answer.Trailer); err != nil {
				return err
			}
			piece = http1.AppendEnd(piece, length, &trailer)
		}
		if len(piece) > 0 {
			err = errors.Join(c.send(piece), err)
		}
		if err != nil {
			return err
		}
		if n == len(buffer) && n < sock.BufferSize { // most answers never need the larger one
			buffer = make([]byte, sock.BufferSize)
		}
	}
}

func (c *Conn) readRequest() (*http.Request, error) {
	var head http1.Head
	head.Reset(http1.Request)
	body := &requestBody{conn: c}
	for done := false; !done; {
		p, err := c.receive()
		if err != nil {
			return nil, err
		}
		var n int
		if n, done, err = head.Feed(p); err != nil {
			return nil, err
		}
		body.raw = p[n:]
	}

	host, target := string(head.Get(http1.Host)), string(head.Target())
	request := &http.Request{
		Method: string(head.Method()), URL: rawURL(host, target), Host: host,
		Header: http.Header{"User-Agent": nil}, ContentLength: head.Length, Body: http.NoBody,
	}
	head.CopyTo(request.Header, "")
	if head.Has(http1.TE) {
		request.Header.Set("Te", "trailers")
	}
	if head.Length != 0 {
		body.framing.Reset(http1.Request, head.Length)
		request.Body = io.NopCloser(body)
	}
	if head.Length == http1.Chunked {
		body.trailer = http.Header{}
		request.Trailer = body.trailer
	}
	return request.WithContext(httptrace.WithClientTrace(c.ctx, &httptrace.ClientTrace{
		Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
			return c.send(append(appendHead(nil, status, http.Header(header)), http1.CRLF...))
		},
	})), nil
}

// rawURL returns a URL that net/http will send as target, with nothing escaped
// or cleaned. Its Path is the decoded one, if there is such a thing.
func rawURL(host, target string) *url.URL {
	if _, rest, absolute := strings.Cut(target, "://"); absolute && target[0] != '/' {
		target = "/"
		if i := strings.IndexAny(rest, "/?"); i >= 0 {
			target += strings.TrimPrefix(rest[i:], "/")
		}
	}
	u := &url.URL{Scheme: "http", Host: host}
	u.Opaque, u.RawQuery, u.ForceQuery = strings.Cut(target, "?")
	u.Path, _ = url.PathUnescape(u.Opaque)
	if strings.HasPrefix(u.Opaque, "//") { // or it would be taken for a host
		u.Opaque = "//" + host + u.Opaque
	}
	return u
}

// requestBody reads the content of what is written to a Conn.
type requestBody struct {
	conn         *Conn
	framing      http1.Body
	raw, content []byte
	trailer      http.Header
}

func (b *requestBody) Read(p []byte) (n int, err error) {
	for len(b.content) == 0 && !b.framing.Done() && err == nil {
		if len(b.raw) == 0 {
			b.raw, err = b.conn.receive()
			continue
		}
		n, b.content, err = b.framing.Feed(b.raw)
		if b.raw = b.raw[n:]; b.framing.Done() && b.trailer != nil {
			b.framing.Trailer.CopyTo(b.trailer, "")
		}
	}
	n = copy(p, b.content)
	if b.content = b.content[n:]; len(b.content) == 0 && b.framing.Done() {
		err = io.EOF
	}
	return n, err
}
