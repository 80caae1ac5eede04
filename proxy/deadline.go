package proxy

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/http1"
)

const errDeadlineHeader http1.Error = "Weir-Deadline must be a duration with a unit, such as 2s or 500ms"

// startDeadline has the exchange stopped at the soonest of Policy.Deadline and
// the deadlines in the request's headers.
func (x *exchange) startDeadline() error {
	const none = time.Duration(math.MaxInt64)
	limit := none
	if x.route.Deadline > 0 {
		limit = x.route.Deadline
	}
	for _, f := range x.request.Fields() {
		if isDeadline(f.Name) {
			d, ok := parseDeadline(f.Name, x.request.Value(f))
			if ok {
				limit = min(limit, d)
			} else if f.Name == http1.WeirDeadline {
				return errDeadlineHeader // the others are the app's to judge
			}
		}
	}
	if limit == none {
		return nil
	}
	x.deadline = x.arrived.Add(limit)
	left := time.Until(x.deadline)
	if left <= 0 {
		return DeadlineExceeded
	}
	x.timer = time.AfterFunc(left, func() { x.stop(DeadlineExceeded) })
	return nil
}

// stopDeadline reports false if it came too late.
func (x *exchange) stopDeadline() bool {
	inTime := x.timer == nil || x.timer.Stop()
	if inTime {
		x.timer = nil
	}
	return inTime
}

func isDeadline(name http1.Name) bool {
	return name == http1.WeirDeadline || name == http1.GRPCTimeout || name == http1.EnvoyTimeout
}

func parseDeadline(name http1.Name, value []byte) (time.Duration, bool) {
	switch name {
	case http1.WeirDeadline:
		d, err := time.ParseDuration(strings.ToLower(string(value)))
		return d, err == nil
	case http1.EnvoyTimeout:
		d, ok := parseCount(value, time.Millisecond)
		return d, ok && d > 0 // to Envoy, zero means none
	}
	last := len(value) - 1
	if last < 0 {
		return 0, false
	}
	unit := strings.IndexByte("HMSmun", value[last])
	if unit < 0 {
		return 0, false
	}
	return parseCount(value[:last], [...]time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, 1}[unit])
}

func parseCount(digits []byte, unit time.Duration) (time.Duration, bool) {
	n, ok := http1.ParseNumber(digits, 10)
	return time.Duration(n) * unit, ok && n <= int64(math.MaxInt64/unit)
}

// appendDeadline appends the time that is left as a header of that name has it.
func appendDeadline(dst []byte, name http1.Name, left time.Duration) []byte {
	const mostInGRPC = 99_999_999
	ms := max(left.Milliseconds(), 1)
	switch {
	case name == http1.WeirDeadline:
		return append(strconv.AppendInt(dst, ms, 10), "ms"...)
	case name == http1.EnvoyTimeout:
		return strconv.AppendInt(dst, ms, 10)
	case ms <= mostInGRPC:
		return append(strconv.AppendInt(dst, ms, 10), 'm')
	}
	return append(strconv.AppendInt(dst, min(ms/1000, mostInGRPC), 10), 'S')
}
