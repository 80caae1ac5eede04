package http1

import "bytes"

// finish works out what the fields together say about the message.
func (h *Head) finish() error {
	if h.part > Answer {
		return nil
	}
	h.readConnection()
	if h.part == Request {
		if err := h.checkHost(); err != nil {
			return err
		}
	}
	switch {
	case h.Has(TransferEncoding):
		return h.readCoding()
	case h.Has(ContentLength):
		return h.readLength()
	case h.part == Answer:
		h.Length = UntilClose
	}
	return nil
}

func (h *Head) readConnection() {
	h.Close = h.HTTP10
	if !h.Has(Connection) {
		return
	}
	closes := false
	var listed map[string]bool
	for option := range h.Elements(Connection) {
		switch {
		case equalFold(option, "keep-alive"):
			h.Close = false
		case equalFold(option, "close"):
			closes = true
		case equalFold(option, "upgrade"):
			h.Upgrade = h.Has(Upgrade) && !h.HTTP10
		default:
			if listed == nil {
				listed = map[string]bool{}
			}
			listed[string(bytes.ToLower(option))] = true
		}
	}
	h.Close = h.Close || closes
	if listed != nil {
		h.markHopByHop(listed)
	}
}

// markHopByHop renames the fields that Connection lists, but for those that
// frame or route the message, which the sender must not be able to strip.
func (h *Head) markHopByHop(listed map[string]bool) {
	h.names = 0
	for i := range h.fields {
		f := &h.fields[i]
		if (f.Name == Other || f.Name > HopByHop) && listed[string(bytes.ToLower(h.Key(*f)))] {
			f.Name = HopByHop
		}
		h.names |= 1 << f.Name
	}
}

func (h *Head) checkHost() error {
	hosts := 0
	for _, f := range h.fields {
		if f.Name == Host {
			if hosts++; hosts > 1 || !isHost(h.Value(f)) {
				return errHost
			}
		}
	}
	if hosts == 0 && !h.HTTP10 {
		return errHost
	}
	return nil
}

func (h *Head) readCoding() error {
	codings, chunked, last := 0, 0, false
	for coding := range h.Elements(TransferEncoding) {
		codings++
		if last = equalFold(coding, "chunked"); last {
			chunked++
		}
	}
	doubtful := h.HTTP10 || h.Has(ContentLength)
	switch {
	case h.part == Request && h.Has(ContentLength):
		return errBothLengths
	case h.part == Request && h.HTTP10, !last, chunked > 1:
		return errNotChunked
	case codings > 1:
		return ErrCoding
	}
	h.Length, h.Close = Chunked, h.Close || doubtful
	return nil
}

// readLength allows the same number twice, as RFC 9110, 8.6 does.
func (h *Head) readLength() error {
	seen := false
	for element := range h.Elements(ContentLength) {
		n, ok := ParseNumber(element, 10)
		if !ok || seen && n != h.Length {
			return errLength
		}
		h.Length, seen = n, true
	}
	return nil
}

// Bodiless reports whether an answer has no body whatever its fields declare,
// given the request that it is to.
func (h *Head) Bodiless(request *Head) bool {
	return h.Status < 200 || h.Status == 204 || h.Status == 304 || string(request.Method()) == "HEAD"
}
