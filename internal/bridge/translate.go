package bridge

import (
	"errors"
	"io"
	"net/http"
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
	if length < 0 || hasTrailers(answer) {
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

// hasTrailers reports whether fields may follow the body. gRPC does not announce its own.
func hasTrailers(answer *http.Response) bool {
	grpc := strings.HasPrefix(answer.Header.Get("Content-Type"), "application/grpc")
	return len(answer.Trailer) > 0 || grpc && answer.Header.Get("Grpc-Status") == ""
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
