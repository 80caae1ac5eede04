package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/worker"
)

// guard lets through only the bearer of the token.
func (s *Server) guard(next http.HandlerFunc) http.Handler {
	// Digests have one length, so the comparison does not betray the token's.
	want := sha256.Sum256([]byte(s.opts.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(token)))
		switch {
		case s.opts.Token == "":
			http.Error(w, "this call is off: set WEIR_ADMIN_TOKEN to turn it on", http.StatusForbidden)
		case subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer"):
			w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
			http.Error(w, "send the header Authorization: Bearer, with the value of WEIR_ADMIN_TOKEN", http.StatusUnauthorized)
		default:
			next(w, r)
		}
	})
}

// abort refuses all that waits, and with ?running=true all that runs too.
func (s *Server) abort(w http.ResponseWriter, r *http.Request) {
	running, err := strconv.ParseBool(cmp.Or(r.FormValue("running"), "false"))
	if err != nil {
		http.Error(w, "running must be true or false", http.StatusBadRequest)
		return
	}
	s.log.Warn("aborting requests, as the admin port was asked to", "running", running)
	for _, p := range s.pools {
		if running {
			p.Limiter().Abort(nil)
		} else {
			p.Limiter().AbortWaiters(nil)
		}
	}
	fmt.Fprintln(w, "aborted")
}

// reload answers when the workers have been replaced. It goes on if the caller leaves.
func (s *Server) reload(w http.ResponseWriter, r *http.Request) {
	if err := s.Reload(context.WithoutCancel(r.Context())); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	fmt.Fprintln(w, "reloaded")
}

// Reload reloads the spawned pools in turn, and stops at the first that fails.
// If there is none it returns [worker.ErrNotSpawned].
func (s *Server) Reload(ctx context.Context) error {
	outcome := worker.ErrNotSpawned
	for _, p := range s.pools {
		if err := p.Reload(ctx); err == nil {
			outcome = nil
		} else if !errors.Is(err, worker.ErrNotSpawned) {
			return fmt.Errorf("pool %s: %w", p.Name(), err)
		}
	}
	return outcome
}
