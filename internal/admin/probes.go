package admin

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

func (s *Server) livez(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") }

func (s *Server) readyz(w http.ResponseWriter, _ *http.Request) {
	if err := s.readiness(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

// readiness returns the reason why weir should get no traffic, or nil.
func (s *Server) readiness() error {
	if s.isDraining() {
		return errors.New("draining")
	}
	for _, p := range s.pools {
		if !p.Ready() {
			return fmt.Errorf("pool %s is waiting for workers", p.Name())
		}
	}
	return nil
}

func (s *Server) isDraining() bool {
	select {
	case <-s.draining:
		return true
	default:
		return false
	}
}

// awaitDrain keeps an app's preStop hook, and so the app, alive until weir has
// no more work for it. The hook also runs when only the app is being restarted:
// then no drain begins, and it must not wait for one.
func (s *Server) awaitDrain(w http.ResponseWriter, r *http.Request) {
	select {
	case <-s.draining:
	case <-time.After(s.opts.DrainDelay):
	case <-r.Context().Done():
	}
	if !s.isDraining() {
		fmt.Fprintln(w, "not draining")
		return
	}
	select {
	case <-s.drained:
		fmt.Fprintln(w, "drained")
	case <-r.Context().Done():
	}
}
