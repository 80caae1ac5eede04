package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/platinummonkey/go-concurrency-limits/core"
	"github.com/platinummonkey/go-concurrency-limits/limit"
	vegas "github.com/platinummonkey/go-concurrency-limits/limiter"
	"github.com/platinummonkey/go-concurrency-limits/strategy"

	"github.com/weir/weir/internal/model"
)

// This file is the benchmark's own program as a server: a model app, or a proxy
// around a limiter from a Go library.

const (
	spread      = 0.25 // of a model's lognormal service times
	changeAfter = 10 * time.Second
)

// A shape describes a model app.
type shape struct {
	knee    int
	thrash  float64
	service time.Duration
	later   *shape // its knee and service time, from changeAfter its first request on
}

const shapeFormat = "%d,%g,%d,%d,%d"

func (s *shape) String() string {
	later := s
	if s.later != nil {
		later = s.later
	}
	return fmt.Sprintf(shapeFormat, s.knee, s.thrash, s.service, later.knee, later.service)
}

// serve takes a kind, an address to listen on, and a shape or the address of an app.
func serve(ctx context.Context, args []string) error {
	if len(args) != 3 {
		return errors.New("serve is for the benchmark's own use")
	}
	handlers := map[string]func(string) (http.Handler, error){"model": modelApp, "failsafe": failsafeProxy, "vegas": vegasProxy}
	if handlers[args[0]] == nil {
		return fmt.Errorf("cannot serve %q", args[0])
	}
	handler, err := handlers[args[0]](args[2])
	if err != nil {
		return err
	}
	server := &http.Server{Addr: args[1], Handler: handler}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); ctx.Err() == nil {
		return err
	}
	return nil
}

func modelApp(text string) (http.Handler, error) {
	var now, later shape
	if _, err := fmt.Sscanf(text, shapeFormat, &now.knee, &now.thrash, &now.service, &later.knee, &later.service); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	app, rng := model.NewApp(now.knee, now.thrash), rand.New(rand.NewPCG(1, 1))
	begin := sync.OnceFunc(func() {
		time.AfterFunc(changeAfter, func() {
			mu.Lock()
			defer mu.Unlock()
			now.service = later.service
			app.SetKnee(later.knee)
		})
	})
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		begin()
		mu.Lock()
		work := model.Lognormal(rng, now.service, spread)
		mu.Unlock()
		app.Serve(work)
	}), nil
}

func failsafeProxy(upstream string) (http.Handler, error) {
	limiter := adaptivelimiter.NewBuilder[struct{}]().Build()
	return limited(upstream, func() (func(), bool) {
		permit, ok := limiter.TryAcquirePermit()
		return func() { permit.Record() }, ok
	}), nil
}

func vegasProxy(upstream string) (http.Handler, error) {
	const first = 20 // replaced by the algorithm's own first limit
	limiter, err := vegas.NewDefaultLimiterWithDefaults("tune", strategy.NewSimpleStrategy(first), limit.NoopLimitLogger{}, core.EmptyMetricRegistryInstance)
	return limited(upstream, func() (func(), bool) {
		listener, ok := limiter.Acquire(context.Background())
		return func() { listener.OnSuccess() }, ok
	}), err
}

// limited is a proxy that, like weir, keeps a permit until the app has answered.
func limited(upstream string, acquire func() (release func(), ok bool)) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream})
	proxy.Transport = newTransport()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		release, ok := acquire()
		if !ok {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer release()
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})
}
