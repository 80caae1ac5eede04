package http1

import "bytes"

// Feed reads from p up to the end of the head, and returns how much it took.
// Once it is done or has failed, h must be Reset before it is fed again.
func (h *Head) Feed(p []byte) (n int, done bool, err error) {
	for n < len(p) && !done && err == nil {
		piece, whole := nextLine(p[n:])
		if len(h.text)+len(piece) > MaxHead {
			return n, false, ErrTooLarge
		}
		h.text = append(h.text, piece...)
		n += len(piece)
		if whole {
			done, err = h.parseLine()
			h.line = len(h.text)
		} else if first := h.text[h.line]; !h.started && tokenLower[first] == 0 && first != '\r' {
			err = h.badStart() // another protocol, such as TLS, may never send a line's end
		}
	}
	return n, done && err == nil, err
}

// nextLine returns p up to and with its first LF, and whether there is one.
func nextLine(p []byte) ([]byte, bool) {
	if i := bytes.IndexByte(p, '\n'); i >= 0 {
		return p[:i+1], true
	}
	return p, false
}

// chomp takes the end off a whole line.
func chomp(line []byte, lenient bool) ([]byte, bool) {
	line = line[:len(line)-1]
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		return line[:last], true
	}
	return line, lenient
}

func (h *Head) badStart() error {
	if h.part == Request {
		return errRequestLine
	}
	return errStatusLine
}

func (h *Head) parseLine() (done bool, err error) {
	line, ok := chomp(h.text[h.line:], h.part.lenient())
	switch {
	case !ok:
		return false, errLineEnd
	case len(line) == 0 && !h.started: // some clients send an empty line after a body
		return false, nil
	case len(line) == 0:
		return true, h.finish()
	case h.started:
		return false, h.parseField(line)
	}
	h.started = true
	if h.part == Request {
		return false, h.parseRequestLine(line)
	}
	return false, h.parseStatusLine(line)
}

func (h *Head) parseRequestLine(line []byte) error {
	method := line[:tokenLen(line)]
	rest, spaced := bytes.CutPrefix(line[len(method):], []byte(" "))
	target, version, _ := bytes.Cut(rest, []byte(" "))
	if len(method) == 0 || !spaced || !isVersion(version) {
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
	case len(target) == 0 || hasControl(target) || bytes.IndexByte(target, '\t') >= 0:
		return false
	case target[0] == '/' || string(method) == "CONNECT":
		return true
	case string(target) == "*":
		return string(method) == "OPTIONS"
	}
	return isLetter(target[0]) && bytes.HasPrefix(target[tokenLen(target):], []byte("://"))
}

func (h *Head) parseStatusLine(line []byte) error {
	version, rest, _ := bytes.Cut(line, []byte(" "))
	code, reason, _ := bytes.Cut(trim(rest), []byte(" "))
	status, ok := ParseNumber(code, 10)
	if !isVersion(version) || !ok || len(code) != 3 || status < 100 || hasControl(reason) {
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
	if hasControl(line[colon:]) {
		return errValue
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
	if hasControl(line) {
		return errValue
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
