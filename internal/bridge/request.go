package bridge

import (
	"cmp"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/http1"
)

func (c *Conn) readRequest() (*http.Request, error) {
	var head http1.Head
	head.Reset(http1.Request)
	var rest []byte
	for done := false; !done; {
		p, err := c.receive(nil)
		if err != nil {
			return nil, err
		}
		var n int
		if n, done, err = head.Feed(p); err != nil {
			return nil, err
		}
		rest = p[n:]
	}

	host, target := cmp.Or(string(head.Get(http1.Host)), "localhost"), string(head.Target())
	request := &http.Request{
		Method: string(head.Method()), URL: rawURL(host, target), Host: host,
		Header: http.Header{"User-Agent": nil}, ContentLength: head.Length, Body: http.NoBody,
	}
	head.CopyTo(request.Header, "")
	if head.Has(http1.TE) {
		request.Header.Set("Te", "trailers")
	}
	if head.Length != 0 {
		u := &upload{conn: c, length: head.Length, kept: [][]byte{rest}, size: len(rest)}
		if head.Length == http1.Chunked {
			u.trailer = http.Header{}
		}
		request.Body, request.GetBody, request.Trailer = u.open(), u.reopen, u.trailer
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
