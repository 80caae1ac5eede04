// Package http1 reads and writes HTTP/1.1 heads and body framing (RFC 9112).
//
// It does no I/O and decides nothing. Its parsers are fed bytes as they arrive,
// split anywhere, and reuse their memory from one message to the next. Requests
// are read strictly, since two readings of one request are how requests get
// smuggled. Answers are read as real servers write them.
package http1

import (
	"iter"
	"slices"
	"unsafe"
)

// MaxHead is the largest head, and the largest trailer section, in bytes.
const MaxHead = 64 << 10

// A Part is what a [Head] is to read.
type Part uint8

// The parts of a message that are made of fields.
const (
	Request Part = iota
	Answer
	requestTrailer
	answerTrailer
)

func (p Part) lenient() bool { return p == Answer || p == answerTrailer }

// Lengths of a body that are not a number of bytes.
const (
	Chunked    = -1
	UntilClose = -2
)

// A Head is a start line and its fields. The slices that its methods return are
// valid until Reset.
type Head struct {
	// Status is an answer's code.
	Status int
	// HTTP10 marks a message of HTTP/1.0.
	HTTP10 bool
	// Length is the body's, as the head declares it: a number, Chunked or UntilClose.
	Length int64
	// Close says that the connection ends after this message.
	Close bool
	// Upgrade says that Connection names Upgrade, and that there is such a field.
	Upgrade bool

	part    Part
	text    []byte
	line    int  // where the unfinished line begins in text
	scanned int  // how far it has been searched for its end
	started bool // the start line has been read
	words   [2]span
	fields  []Field
	names   uint32 // a bit for each Name present
}

// A span is a piece of a head's text, all of which lies before the last LF.
type span struct{ from, to uint16 }

func spanOf(from, to int) span { return span{uint16(from), uint16(to)} }

// A Field is one line of a head.
type Field struct {
	// Name tells which known field this is.
	Name       Name
	key, value span
}

// Reset readies h to read part.
func (h *Head) Reset(part Part) {
	*h = Head{part: part, text: h.text[:0], fields: h.fields[:0], started: part > Answer}
}

// Size returns about how many bytes of memory h needs for what it has been fed.
func (h *Head) Size() int { return len(h.text) + len(h.fields)*int(unsafe.Sizeof(Field{})) }

// Footprint returns about how many bytes of memory h holds.
func (h *Head) Footprint() int { return cap(h.text) + cap(h.fields)*int(unsafe.Sizeof(Field{})) }

// Grow makes room for n more bytes of text.
func (h *Head) Grow(n int) { h.text = slices.Grow(h.text, min(n, MaxHead-len(h.text))) }

// Compact gives up the memory that h has kept from earlier messages, if that is most of it.
func (h *Head) Compact() {
	if h.Footprint() > 2*h.Size()+gulp {
		h.text, h.fields = slices.Clone(h.text), slices.Clone(h.fields)
	}
}

// Method returns a request's method.
func (h *Head) Method() []byte { return h.slice(h.words[0]) }

// Target returns a request's target as it was sent.
func (h *Head) Target() []byte { return h.slice(h.words[1]) }

// Reason returns an answer's reason phrase, which may be empty.
func (h *Head) Reason() []byte { return h.slice(h.words[1]) }

// Fields returns the fields in the order they came.
func (h *Head) Fields() []Field { return h.fields }

// Key returns f's name in the letter case it was sent in.
func (h *Head) Key(f Field) []byte { return h.slice(f.key) }

// Value returns f's value without the space around it.
func (h *Head) Value(f Field) []byte { return h.slice(f.value) }

// Has reports whether a field has that name.
func (h *Head) Has(name Name) bool { return h.names&(1<<name) != 0 }

// Get returns the value of the first field with that name, or nil.
func (h *Head) Get(name Name) []byte {
	if h.Has(name) {
		for _, f := range h.fields {
			if f.Name == name {
				return h.Value(f)
			}
		}
	}
	return nil
}

// Lists reports whether the fields with that name list token, in any letter case.
func (h *Head) Lists(name Name, token string) bool {
	if h.Has(name) {
		for element := range h.Elements(name) {
			if equalFold(element, token) {
				return true
			}
		}
	}
	return false
}

// Elements iterates over the comma-separated elements, empty ones too, of all
// the fields with that name.
func (h *Head) Elements(name Name) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, f := range h.fields {
			if f.Name != name {
				continue
			}
			for rest := h.Value(f); rest != nil; {
				var element []byte
				if element, rest = cut(rest, ','); !yield(trim(element)) {
					return
				}
			}
		}
	}
}

func (h *Head) slice(s span) []byte { return h.text[s.from:s.to:s.to] }

// Lookup returns the value of the first field whose name is key, which is given
// in lower case, or nil.
func (h *Head) Lookup(key string) []byte {
	for _, f := range h.fields {
		if equalFold(h.Key(f), key) {
			return h.Value(f)
		}
	}
	return nil
}
