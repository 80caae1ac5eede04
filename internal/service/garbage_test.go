package service

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGarbageIsLimitedOnlyWhileTheHeapIsLarge(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	limitGarbage(t.Context(), 0)
	settlesAt := func(percent uint64) {
		require.Eventually(t, func() bool {
			runtime.GC()
			setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(setting)
			return setting[0].Value.Uint64() == percent
		}, 20*time.Second, time.Millisecond)
	}
	held := make([]byte, 10*mostGarbage)
	settlesAt(leastGarbagePercent)
	runtime.KeepAlive(held)
	settlesAt(100)
}
