package admin

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDrainedWaitsOnlyForADrainThatBeginsInTime(t *testing.T) {
	const drainTakes = time.Minute
	for name, c := range map[string]struct {
		delay, drainAt, answerAt time.Duration
		answer                   string
	}{
		"already draining": {0, 0, drainTakes, "drained\n"},
		"within the delay": {5 * time.Second, 4 * time.Second, 4*time.Second + drainTakes, "drained\n"},
		"after the delay":  {5 * time.Second, 6 * time.Second, 5 * time.Second, "not draining\n"},
		"with no delay":    {0, time.Second, 0, "not draining\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start := New(nil, Options{DrainDelay: c.delay}, slog.New(slog.DiscardHandler)), time.Now()
				go func() {
					time.Sleep(c.drainAt)
					s.Drain()
					time.Sleep(drainTakes)
					close(s.drained)
				}()
				synctest.Wait()

				response := httptest.NewRecorder()
				s.handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/drained", nil))
				assert.Equal(t, c.answerAt, time.Since(start))
				assert.Equal(t, c.answer, response.Body.String())
				<-s.drained
			})
		})
	}
}
