package http1

import (
	"net/http"
	"net/textproto"
)

// This file is the border with net/http, which speaks HTTP/2 for weir.

// CopyTo adds h's fields to header, with prefix before each key. It leaves out
// those that have no place in HTTP/2, and Host and Content-Length, which
// net/http keeps apart.
func (h *Head) CopyTo(header http.Header, prefix string) {
	text := string(h.text) // one allocation serves every value
	values := make([]string, len(h.fields))
	for i, f := range h.fields {
		if f.Name.IsHopByHop() || f.Name == TransferEncoding || f.Name == ContentLength || f.Name == Host {
			continue
		}
		key := prefix + textproto.CanonicalMIMEHeaderKey(text[f.key.from:f.key.to])
		values[i] = text[f.value.from:f.value.to]
		if earlier, ok := header[key]; ok {
			header[key] = append(earlier, values[i])
		} else {
			header[key] = values[i : i+1 : i+1]
		}
	}
}

// AppendHeader appends header as lines, but for Host and Content-Length. Keys
// with no value, as of trailers that were announced and not sent, give none.
func AppendHeader(dst []byte, header http.Header) []byte {
	for key, values := range header {
		if key != "Host" && key != "Content-Length" {
			for _, value := range values {
				dst = append(append(append(append(dst, key...), ": "...), value...), CRLF...)
			}
		}
	}
	return dst
}

// AppendAnnouncement appends the Trailer field that net/http has taken out of a head.
func AppendAnnouncement(dst []byte, trailer http.Header) []byte {
	for key := range trailer {
		dst = append(append(append(dst, "Trailer: "...), key...), CRLF...)
	}
	return dst
}

// ReadTrailer makes h the trailer section that has trailer's fields.
func (h *Head) ReadTrailer(trailer http.Header) error {
	h.Reset(requestTrailer)
	_, _, err := h.Feed(append(AppendHeader(nil, trailer), CRLF...))
	return err
}
