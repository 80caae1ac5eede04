package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// The types in this file read numbers.

type (
	natural  int           // 0 or more
	count    int           // 1 or more
	urgency  int           // 0 to 7
	status   int           // an HTTP error status
	rate     float64       // above 0
	size     int64         // bytes
	duration time.Duration // 0 or more
	period   time.Duration // above 0
)

func (n *natural) UnmarshalText(text []byte) error { return parseInt(n, text, 0, math.MaxInt32) }
func (n *count) UnmarshalText(text []byte) error   { return parseInt(n, text, 1, math.MaxInt32) }
func (n *urgency) UnmarshalText(text []byte) error { return parseInt(n, text, 0, 7) }
func (n *status) UnmarshalText(text []byte) error  { return parseInt(n, text, 400, 599) }

func parseInt[T ~int](n *T, text []byte, least, most int) error {
	// Helm writes a million as 1e+06, and spreadsheets write four as 4.0.
	f, err := strconv.ParseFloat(string(text), 64)
	switch {
	case err != nil || f != math.Trunc(f):
		return errors.New("not a whole number")
	case strings.HasSuffix(string(text), ".000"):
		return errors.New("ambiguous: write it without a point")
	case f < float64(least):
		return fmt.Errorf("must be at least %d", least)
	case f > float64(most):
		return fmt.Errorf("must be at most %d", most)
	}
	*n = T(f)
	return nil
}

func (r *rate) UnmarshalText(text []byte) error {
	f, err := strconv.ParseFloat(strings.TrimSuffix(compact(text), "/s"), 64)
	if err != nil || !(f > 0) || math.IsInf(f, 0) {
		return errors.New("not a number above 0")
	}
	*r = rate(f)
	return nil
}

func (s *size) UnmarshalText(text []byte) error {
	// humanize would read 1,5G as 15G.
	if strings.Contains(string(text), ",") {
		return errors.New("has a comma: write fractions with a point, and thousands with nothing")
	}
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt64 {
		return errors.New("not a size, in bytes or with a unit such as Ki, Mi, Gi or MB")
	}
	*s = size(bytes)
	return nil
}

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(compact(text))
	switch {
	case err != nil:
		return errors.New("not a duration with a unit of ms, s, m or h")
	case parsed < 0:
		return errors.New("negative")
	}
	*d = duration(parsed)
	return nil
}

// UnmarshalText refuses zero, which some would mean as "at once" and others as "never".
func (p *period) UnmarshalText(text []byte) error {
	err := (*duration)(p).UnmarshalText(text)
	if err == nil && *p == 0 {
		return errors.New("must be longer than 0")
	}
	return err
}

// compact lowers the case of text and drops its spaces.
func compact(text []byte) string {
	return strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
}
