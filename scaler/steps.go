package scaler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Steps restricts a worker count to rungs, each a percentage of the maximum. The
// zero value, "auto", allows any count.
type Steps struct {
	name     string
	percents []int // ascending
}

// ParseSteps reads auto, tens, all, log, all-in, or a list of percentages such
// as "25,50,100". Letter case and spaces do not matter, and empty means auto.
func ParseSteps(text string) (Steps, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	switch name {
	case "", "auto":
		return Steps{}, nil
	case "tens":
		return Steps{name, upTo100([]int{1}, 10, 10)}, nil
	case "all":
		return Steps{name, upTo100(nil, 1, 1)}, nil
	case "log":
		return Steps{name, upTo100([]int{1, 15, 23, 30, 34, 38, 42, 45, 47, 50, 52, 54, 57, 58}, 60, 1)}, nil
	case "all-in":
		return Steps{name, []int{100}}, nil
	}
	var percents []int
	for field := range strings.SplitSeq(name, ",") {
		field = strings.TrimSpace(field)
		percent, err := strconv.Atoi(strings.TrimSuffix(field, "%"))
		if err != nil || percent < 1 || percent > 100 {
			return Steps{}, fmt.Errorf("%q is not auto, tens, all, log, all-in or a percentage from 1 to 100", field)
		}
		percents = append(percents, percent)
	}
	slices.Sort(percents)
	return Steps{percents: slices.Compact(percents)}, nil
}

func upTo100(percents []int, from, by int) []int {
	for percent := from; percent <= 100; percent += by {
		percents = append(percents, percent)
	}
	return percents
}

// UnmarshalText is [ParseSteps].
func (s *Steps) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSteps(string(text))
	return err
}

// String returns text that [ParseSteps] reads back.
func (s Steps) String() string {
	switch {
	case s.percents == nil:
		return "auto"
	case s.name != "":
		return s.name
	}
	fields := make([]string, len(s.percents))
	for i, percent := range s.percents {
		fields[i] = strconv.Itoa(percent)
	}
	return strings.Join(fields, ",")
}

// A ladder is the distinct worker counts that Steps allows, ascending. It is nil
// if any count will do.
type ladder []int

func (s Steps) ladder(least, most int) ladder {
	var rungs ladder
	for _, percent := range s.percents {
		rungs = append(rungs, max(1, least, (percent*most+50)/100))
	}
	return slices.Compact(rungs)
}

// below returns the next count down: the next rung, or else a quarter fewer.
func (l ladder) below(from int) int {
	if l == nil {
		return max(1, from*3/4)
	}
	return l.toward(from, 1)
}

// toward returns the count to move to from one count when another is wanted: the
// next rung up, or the next one down if that is still enough.
func (l ladder) toward(from, want int) int {
	if l == nil {
		return want
	}
	at, onRung := slices.BinarySearch(l, from)
	above := at
	if onRung {
		above++
	}
	switch {
	case want > from && above < len(l):
		return l[above]
	case want < from && at > 0 && l[at-1] >= want:
		return l[at-1]
	}
	return from
}
