package http1

// An Error says what is wrong with a message, in words that quote none of it.
type Error string

func (e Error) Error() string { return string(e) }

// The errors for which HTTP has a status of its own.
const (
	ErrTooLarge Error = "the head is larger than 64 KiB"
	ErrVersion  Error = "the HTTP version is not 1.0 or 1.1"
	ErrCoding   Error = "the only transfer coding supported is chunked"
)

const (
	errLineEnd     Error = "a line does not end in CR LF"
	errRequestLine Error = "the request line is not a method, a target and a version"
	errTarget      Error = "the target is not a path or an absolute URL"
	errStatusLine  Error = "the status line is malformed"
	errFolded      Error = "a header line begins with a space"
	errName        Error = "a header's name is malformed"
	errControl     Error = "a header has a control character"
	errHost        Error = "there must be exactly one Host header, with a valid host"
	errLength      Error = "Content-Length is not one number"
	errBothLengths Error = "Content-Length and Transfer-Encoding are both present"
	errNotChunked  Error = "Transfer-Encoding needs HTTP/1.1, and must end in chunked"
	errChunk       Error = "a chunk is malformed"
)
