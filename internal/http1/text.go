package http1

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// tokenLower maps each byte that a token may have to its lower case, and the rest to zero.
var tokenLower = func() (table [256]byte) {
	for _, c := range []byte("!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyz") {
		table[c] = c
	}
	for c := byte('A'); c <= 'Z'; c++ {
		table[c] = c + 'a' - 'A'
	}
	return table
}()

// tokenLen returns how many of p's first bytes form a token.
func tokenLen(p []byte) int {
	for i, c := range p {
		if tokenLower[c] == 0 {
			return i
		}
	}
	return len(p)
}

// equalFold compares p with a token in lower case. Unlike bytes.EqualFold, it
// does not take the Kelvin sign for a k.
func equalFold(p []byte, lower string) bool {
	if len(p) != len(lower) {
		return false
	}
	for i, c := range p {
		if tokenLower[c] != lower[i] {
			return false
		}
	}
	return true
}

// indexControl returns where p's first control character other than a tab is, or len(p).
func indexControl(p []byte) int {
	const longLine = 128 // from here on, longer strides pay
	for i := 0; i < len(p); i++ {
		rest := p[i:]
		for ; len(rest) >= 8; rest = rest[8:] {
			if found := controls(rest); found != 0 {
				rest = rest[bits.TrailingZeros64(found)/8:]
				break
			}
			if len(p)-len(rest) > longLine {
				rest = rest[plainPrefix(rest[8:]):]
			}
		}
		if i = len(p) - len(rest); i < len(p) && (p[i] < ' ' && p[i] != '\t' || p[i] == 0x7f) {
			return i
		}
	}
	return len(p)
}

// plainPrefix returns how many of p's first bytes are sure to be printable ASCII, in steps of 32.
func plainPrefix(p []byte) (n int) {
	for ; len(p) >= 32; p, n = p[32:], n+32 {
		a, b := binary.LittleEndian.Uint64(p), binary.LittleEndian.Uint64(p[8:])
		c, d := binary.LittleEndian.Uint64(p[16:]), binary.LittleEndian.Uint64(p[24:])
		// Any other byte has its high bit set once a space is taken from it, or one is added.
		if ((a-ones*' ')|(b-ones*' ')|(c-ones*' ')|(d-ones*' ')|(a+ones)|(b+ones)|(c+ones)|(d+ones))&highs != 0 {
			break
		}
	}
	return n
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// controls looks at eight bytes at once, and sets the high bit of each that is under a space or is DEL.
func controls(p []byte) uint64 {
	word := binary.LittleEndian.Uint64(p)
	// One more than the low seven bits, with DEL's wrapped to zero, is under 0x21 for just those.
	next := (word&^highs + ones) &^ highs
	return ^(next + ones*(0x80-0x21) | word) & highs
}

// cut is bytes.Cut for one byte. After is nil only if it is not found.
func cut(p []byte, at byte) (before, after []byte) {
	if i := bytes.IndexByte(p, at); i >= 0 {
		return p[:i], p[i+1:]
	}
	return p, nil
}

// isHost reports whether p has only the characters of a host and port (RFC 3986, 3.2.2).
func isHost(p []byte) bool {
	for _, c := range p {
		if !isLetter(c) && !isDigit(c) && c != '.' && c != ':' && strings.IndexByte("-_~%[]!$&'()*+,;=", c) < 0 {
			return false
		}
	}
	return true
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isSpace(c byte) bool  { return c == ' ' || c == '\t' }

func trim(p []byte) []byte {
	from, to := trimmed(p, 0, len(p))
	return p[from:to]
}

// trimmed narrows p[from:to] to leave out the space around it.
func trimmed(p []byte, from, to int) (int, int) {
	for from < to && isSpace(p[from]) {
		from++
	}
	for from < to && isSpace(p[to-1]) {
		to--
	}
	return from, to
}

// ParseNumber reads nothing but digits, in base 10 or 16, up to about 2^59.
func ParseNumber(p []byte, base int64) (n int64, ok bool) {
	for _, c := range p {
		digit := int64(c - '0')
		if isLetter(c) {
			digit = int64(c|0x20-'a') + 10
		} else if !isDigit(c) {
			return 0, false
		}
		if digit >= base || n >= 1<<55 {
			return 0, false
		}
		n = n*base + digit
	}
	return n, len(p) > 0
}
