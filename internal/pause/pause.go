// Package pause is time.Sleep for those who have a context.
package pause

import (
	"context"
	"time"
)

// For waits for d or for ctx to end, and reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
