package protocols

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/summerwind/h2spec/config"
	"github.com/summerwind/h2spec/generic"
	"github.com/summerwind/h2spec/hpack"
	"github.com/summerwind/h2spec/http2"
	"github.com/summerwind/h2spec/spec"

	"github.com/weir/weir/internal/weirtest"
)

// h2specTries forgives the cases that race a frame against the handler's answer.
const h2specTries = 3

func TestH2specPassesAllThatNetHTTPPasses(t *testing.T) {
	t.Parallel()
	app := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "an answer of some length")
	}))
	env := weirtest.Env{"WEIR_UPSTREAM": app}
	plain := weirtest.Start(t, env)
	secure(t, env)
	encrypted := weirtest.Start(t, env)

	var stock, overTCP, overTLS []string
	var runs sync.WaitGroup
	runs.Go(func() { stock = h2specFailures(app, false) })
	runs.Go(func() { overTCP = h2specFailures(plain.Addr, false) })
	runs.Go(func() { overTLS = h2specFailures(encrypted.Addr, true) })
	runs.Wait()
	t.Logf("of %d cases, net/http fails %q, weir %q, and over TLS %q", len(h2specCases(nil)), stock, overTCP, overTLS)
	assert.Less(t, len(stock), 10, "the suite itself works")
	assert.Subset(t, stock, overTCP)
	assert.Subset(t, stock, overTLS)
}

type h2specCase struct {
	id string
	*spec.TestCase
}

// h2specCases lists the cases under a group, or for nil all.
func h2specCases(under *spec.TestGroup) (cases []h2specCase) {
	if under == nil {
		under = &spec.TestGroup{Groups: []*spec.TestGroup{generic.Spec(), http2.Spec(), hpack.Spec()}}
	}
	for i, c := range under.Tests {
		cases = append(cases, h2specCase{fmt.Sprintf("%s/%d", under.ID(), i+1), c})
	}
	for _, group := range under.Groups {
		cases = append(cases, h2specCases(group)...)
	}
	return cases
}

// h2specFailures runs the cases side by side, since one that fails does so by waiting.
func h2specFailures(address string, overTLS bool) []string {
	at := netip.MustParseAddrPort(address)
	target := &config.Config{
		Host: at.Addr().String(), Port: int(at.Port()), Path: "/", TLS: overTLS, Insecure: true,
		Timeout: 3 * time.Second, MaxHeaderLen: 4000,
	}
	cases := h2specCases(nil)
	failed := make([]string, len(cases))
	var runs sync.WaitGroup
	for i, c := range cases {
		runs.Go(func() {
			for range h2specTries {
				if c.passes(target) {
					return
				}
			}
			failed[i] = c.id
		})
		time.Sleep(10 * time.Millisecond) // spreads the handshakes
	}
	runs.Wait()
	return slices.DeleteFunc(failed, func(id string) bool { return id == "" })
}

func (c h2specCase) passes(target *config.Config) bool {
	conn, err := spec.Dial(target)
	if err != nil {
		return false
	}
	defer conn.Close()
	err = c.Run(target, conn)
	return err == nil || errors.Is(err, spec.ErrSkipped)
}
