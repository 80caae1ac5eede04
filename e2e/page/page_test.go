// Package page tests the live page in Chromium.
package page

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func TestMain(m *testing.M) { weirtest.Main(m) }

// A tab is a page in a browser of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(weirtest.Require(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	browser, closeBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	return tab{t, ctx}
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

// eval returns the value of a JavaScript expression, as a string.
func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

// awaitText waits until the visible text, with its spacing made single, contains want.
func (b tab) awaitText(want string) {
	b.t.Helper()
	weirtest.Await(b.t, fmt.Sprintf("the page to say %q", want), func() bool {
		return strings.Contains(strings.Join(strings.Fields(b.eval("document.body.innerText")), " "), want)
	})
}

func TestThePageFollowsWeirAndBreaksNoPolicy(t *testing.T) {
	t.Parallel()
	b, app := newTab(t), weirtest.NewApp(t)
	console := chromedp.Console(b.ctx)
	w := weirtest.Start(t, weirtest.Env{"WEIR_CONCURRENCY": "1", "WEIR_MAX_WORKERS": "2", "WEIR_MAX_QUEUE": "20", "WEIR_DRAIN_DELAY": "1h"}, app.Command()...)
	assert.Contains(t, w.Admin(http.MethodGet, "/", "").Header.Get("Content-Security-Policy"), "default-src 'none'")
	b.do(chromedp.Navigate(w.AdminURL))
	b.awaitText(fmt.Sprintf("pid %d ready 0", w.Pool().Workers[0].PID))

	weirtest.Await(t, "the scaler to measure and add a worker", func() bool {
		w.Go("/sleep/20ms")
		pool := w.Pool()
		return len(pool.Throughput) > 0 && len(pool.Workers) == 2 && pool.Refused["QUEUE_FULL"] > 0
	})
	w.AwaitMetric(0, "weir_queued")
	w.Go("/hold/one")
	b.awaitText(fmt.Sprintf("pid %d ready 1", app.Next().PID))
	b.awaitText("In flight 1 limit 2")
	b.awaitText("queue full")
	b.awaitText(w.Pool().Decisions[0].Explanation)
	assert.Equal(t, "6", b.eval(`document.querySelectorAll("svg:has(.series, .bar)").length`), "charts with something in them")
	assert.NotRegexp(t, "NaN|undefined|Infinity", b.eval("document.body.outerHTML"))

	w.Signal(syscall.SIGTERM)
	b.awaitText("weir draining")

	// The browser would have logged a blocked or failed load, and any exception.
	b.eval(`console.log("the end")`)
	for message, err := range console {
		require.NoError(t, err)
		assert.Equal(t, "the end", message.Text)
		break
	}
}

func TestThePageOnAPhoneBehindAProxyThatComesAndGoes(t *testing.T) {
	t.Parallel()
	const markup = "unix:/nowhere/<img>a-name-that-is-much-too-long-for-one-line-of-a-narrow-screen"
	b := newTab(t)
	w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve() + "," + markup})
	var cut atomic.Bool
	forward := http.StripPrefix("/pods/weir", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: w.AdminAddr}))
	gateway := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if cut.Load() {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(rw, r)
	}))
	t.Cleanup(gateway.Close)

	b.do(chromedp.EmulateViewport(340, 700, chromedp.EmulateMobile), chromedp.Navigate(gateway.URL+"/pods/weir/"))
	b.awaitText("<img>")
	assert.Equal(t, "340", b.eval("document.documentElement.scrollWidth"), "no scrolling sideways")

	background := func(scheme string) string {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(t, err)
		return b.eval("getComputedStyle(document.body).backgroundColor")
	}
	assert.NotEqual(t, background("light"), background("dark"))

	cut.Store(true)
	b.awaitText("weir disconnected")
	b.awaitText("out of date")
	cut.Store(false)
	b.awaitText("weir ready")
	assert.NotContains(t, b.eval("document.body.innerText"), "out of date")
}
