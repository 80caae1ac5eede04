package http1

import (
	"bytes"
	"errors"
)

// gulp is how much Feed copies at a time: most heads whole, and little of a body.
const gulp = 1 << 10

// Feed reads from p up to the end of the head, and returns how much it took.
// Once it is done or has failed, h must be Reset before it is fed again.
func (h *Head) Feed(p []byte) (n int, done bool, err error) {
	for n < len(p) && !done && err == nil {
		more := min(len(p)-n, gulp, MaxHead-len(h.text))
		if more == 0 {
			return n, false, ErrTooLarge
		}
		h.text = append(h.text, p[n:n+more]...)
		n += more
		done, err = h.parseLines()
	}
	if done || errors.Is(err, ErrVersion) { // what follows is a body, or may be HTTP/2
		n -= len(h.text) - h.line
		h.text = h.text[:h.line]
	}
	if done {
		err = h.finish()
	}
	return n, done && err == nil, err
}

// parseLines parses the whole lines in h.text, up to the one that ends the head.
// One pass finds a line's end and shows that it has no other control character.
func (h *Head) parseLines() (done bool, err error) {
	for text := h.text; err == nil; {
		end := h.scanned + indexControl(text[h.scanned:])
		rest := text[end:]
		switch {
		case len(rest) > 1 && rest[0] == '\r' && rest[1] == '\n':
			h.scanned = end + 2
		case len(rest) == 0, string(rest) == "\r":
			if h.scanned = end; !h.started && end > h.line && tokenLower[text[h.line]] == 0 {
				err = h.badStart() // another protocol may never send a line's end
			}
			return false, err
		case rest[0] == '\n' && h.part.lenient():
			h.scanned = end + 1
		case rest[0] == '\n':
			return false, errLineEnd
		case h.started:
			return false, errControl
		default:
			return false, h.badStart()
		}

		line := text[h.line:end]
		switch {
		case len(line) == 0: // ignored before the start line: some clients send one after a body
			done = h.started
		case h.started:
			err = h.parseField(line)
		case h.part == Request:
			h.started, err = true, h.parseRequestLine(line)
		default:
			h.started, err = true, h.parseStatusLine(line)
		}
		if h.line = h.scanned; done {
			break
		}
	}
	return done, err
}

func (h *Head) badStart() error {
	if h.part == Request {
		return errRequestLine
	}
	return errStatusLine
}

func (h *Head) parseRequestLine(line []byte) error {
	method, rest := cut(line, ' ')
	target, version := cut(rest, ' ')
	if len(method) == 0 || tokenLen(method) < len(method) || !isVersion(version) {
		return errRequestLine
	}
	at := h.line + len(method) + 1
	h.words = [2]span{spanOf(h.line, at-1), spanOf(at, at+len(target))}
	if err := h.setVersion(version); err != nil {
		return err
	}
	if !isTarget(method, target) {
		return errTarget
	}
	return nil
}

func isTarget(method, target []byte) bool {
	switch {
	case len(target) == 0 || bytes.IndexByte(target, '\t') >= 0:
		return false
	case target[0] == '/' || string(method) == "CONNECT":
		return true
	case string(target) == "*":
		return string(method) == "OPTIONS"
	}
	return isLetter(target[0]) && bytes.HasPrefix(target[tokenLen(target):], []byte("://"))
}

func (h *Head) parseStatusLine(line []byte) error {
	version, rest := cut(line, ' ')
	code, reason := cut(trim(rest), ' ')
	status, ok := ParseNumber(code, 10)
	if !isVersion(version) || !ok || len(code) != 3 || status < 100 {
		return errStatusLine
	}
	_, end := trimmed(h.text, h.line, h.line+len(line))
	h.Status, h.words[1] = int(status), spanOf(end-len(reason), end)
	return h.setVersion(version)
}

func isVersion(p []byte) bool {
	return len(p) == len("HTTP/1.1") && string(p[:5]) == "HTTP/" && isDigit(p[5]) && p[6] == '.' && isDigit(p[7])
}

func (h *Head) setVersion(version []byte) error {
	if version[5] != '1' {
		return ErrVersion
	}
	h.HTTP10 = version[7] == '0'
	return nil
}

func (h *Head) parseField(line []byte) error {
	if isSpace(line[0]) {
		return h.unfold(line)
	}
	var lower [longestName]byte
	size := 0
	for ; size < len(line) && tokenLower[line[size]] != 0; size++ {
		if size < longestName {
			lower[size] = tokenLower[line[size]]
		}
	}
	colon := size
	if h.part.lenient() {
		colon, _ = trimmed(line, size, len(line))
	}
	if size == 0 || colon == len(line) || line[colon] != ':' {
		return errName
	}
	name := nameOf(lower[:min(size, longestName)])
	h.names |= 1 << name
	h.fields = append(h.fields, Field{
		Name:  name,
		key:   spanOf(h.line, h.line+size),
		value: spanOf(trimmed(h.text, h.line+colon+1, h.line+len(line))),
	})
	return nil
}

// unfold joins a continuation line to the field before it, with spaces where the line ended.
func (h *Head) unfold(line []byte) error {
	if !h.part.lenient() || len(h.fields) == 0 {
		return errFolded
	}
	from, to := trimmed(h.text, h.line, h.line+len(line))
	switch value := &h.fields[len(h.fields)-1].value; {
	case from == to:
	case value.from == value.to:
		*value = spanOf(from, to)
	default:
		for i := int(value.to); i < from; i++ {
			h.text[i] = ' '
		}
		*value = spanOf(int(value.from), to)
	}
	return nil
}
