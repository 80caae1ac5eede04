package proxy

import (
	"bytes"
	"errors"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/http1"
)

const (
	prefer = "prefer"
	// longestWait bounds how long a client can hold a connection with one question.
	longestWait = time.Hour
)

// preferences are a request's Prefer fields (RFC 7240).
type preferences struct {
	async  bool
	wait   time.Duration
	others []string // for the app
}

func isPrefer(h *http1.Head, f http1.Field) bool { return bytes.EqualFold(h.Key(f), []byte(prefer)) }

// preferencesOf follows the RFC: of two waits the first counts, and one that
// makes no sense is ignored.
func preferencesOf(h *http1.Head) (p preferences) {
	waits := false
	for _, f := range h.Fields() {
		if !isPrefer(h, f) {
			continue
		}
		for item := range listItems(string(h.Value(f))) {
			preference, _, _ := strings.Cut(item, ";")
			name, value, _ := strings.Cut(preference, "=")
			switch name = strings.ToLower(strings.TrimSpace(name)); {
			case name == "respond-async":
				p.async = true
			case name == "wait" && !waits:
				waits, p.wait = true, parseWait(value)
			case name != "wait" && name != "":
				p.others = append(p.others, strings.TrimSpace(item))
			}
		}
	}
	return p
}

func parseWait(value string) time.Duration {
	seconds, err := strconv.ParseUint(strings.Trim(value, " \t\""), 10, 32)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0
	}
	return min(time.Duration(seconds)*time.Second, longestWait)
}

// listItems splits a field's value at the commas that are outside quotes.
func listItems(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, quoted := 0, false
		for i := 0; i < len(value); i++ {
			switch c := value[i]; {
			case c == '\\' && quoted:
				i++
			case c == '"':
				quoted = !quoted
			case c == ',' && !quoted:
				if !yield(value[start:i]) {
					return
				}
				start = i + 1
			}
		}
		yield(value[start:])
	}
}

// appendOthers appends the preferences that weir has not applied, as one field.
func (p preferences) appendOthers(dst []byte) []byte {
	if len(p.others) == 0 {
		return dst
	}
	return appendAll(dst, "Prefer: ", strings.Join(p.others, ", "), http1.CRLF)
}
