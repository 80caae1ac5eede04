package http1

import "strconv"

// CRLF ends a line, and as an empty line, a head.
const CRLF = "\r\n"

// AppendRequestLine appends h's method and target, for HTTP/1.1.
func (h *Head) AppendRequestLine(dst []byte) []byte {
	dst = append(dst, h.slice(span{h.words[0].from, h.words[1].to})...)
	return append(dst, " HTTP/1.1\r\n"...)
}

// AppendStatusLine appends h's status and reason, for HTTP/1.1.
func (h *Head) AppendStatusLine(dst []byte) []byte {
	dst = append(dst, "HTTP/1.1 "...)
	dst = append(dst, byte('0'+h.Status/100), byte('0'+h.Status/10%10), byte('0'+h.Status%10), ' ')
	return append(append(dst, h.Reason()...), CRLF...)
}

// AppendKey appends the start of f's line, up to its value.
func (h *Head) AppendKey(dst []byte, f Field) []byte {
	return append(append(dst, h.Key(f)...), ": "...)
}

// AppendField appends f as a line.
func (h *Head) AppendField(dst []byte, f Field) []byte {
	return append(append(h.AppendKey(dst, f), h.Value(f)...), CRLF...)
}

// Framing writes a head's one true line about the length of its body, in the
// place and letter case of the first that the sender wrote.
type Framing struct {
	// Length is that of the body as it will be sent.
	Length  int64
	written bool
}

// Append is given each Content-Length and Transfer-Encoding field of h.
func (w *Framing) Append(dst []byte, h *Head, f Field) []byte {
	switch {
	case w.written:
		return dst
	case f.Name == ContentLength && w.Length >= 0:
		dst = strconv.AppendInt(h.AppendKey(dst, f), w.Length, 10)
	case f.Name == TransferEncoding && w.Length == Chunked:
		dst = append(h.AppendKey(dst, f), "chunked"...)
	default:
		return dst
	}
	w.written = true
	return append(dst, CRLF...)
}

// Finish declares a chunked body that the sender had framed otherwise.
func (w *Framing) Finish(dst []byte) []byte {
	if !w.written && w.Length == Chunked {
		dst = append(dst, "Transfer-Encoding: chunked\r\n"...)
	}
	return dst
}

// AppendContent appends a piece of a body of that length.
func AppendContent(dst []byte, length int64, content []byte) []byte {
	if length != Chunked || len(content) == 0 {
		return append(dst, content...)
	}
	dst = append(strconv.AppendInt(dst, int64(len(content)), 16), CRLF...)
	return append(append(dst, content...), CRLF...)
}

// AppendEnd appends what ends a body of that length. Of the trailer it keeps the
// fields with no special meaning, since the others have none there.
func AppendEnd(dst []byte, length int64, trailer *Head) []byte {
	if length != Chunked {
		return dst
	}
	dst = append(dst, "0\r\n"...)
	for _, f := range trailer.fields {
		if f.Name == Other {
			dst = trailer.AppendField(dst, f)
		}
	}
	return append(dst, CRLF...)
}
