package deploy

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func dashboardFiles(t *testing.T) []string {
	files, err := filepath.Glob(checkout + "/charts/weir-library/dashboards/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

func TestDashboardsFitGrafanasSchema(t *testing.T) {
	t.Parallel()
	plugins.RegisterDefaultPlugins()
	for _, file := range dashboardFiles(t) {
		var d dashboard.Dashboard                                            //nolint:staticcheck // the successor needs Grafana 12, while every version imports this
		require.Empty(t, d.UnmarshalJSONStrict([]byte(read(t, file))), file) //nolint:testifylint // success is an empty list of errors, which is not nil
		assert.NoError(t, d.Validate(), file)
	}
}

// dashboardQueries returns every panel's queries as Grafana would send them, and
// for each variable one that has data only if the variable has values.
func dashboardQueries(t *testing.T) (queries []string) {
	for _, file := range dashboardFiles(t) {
		var d struct {
			Templating struct {
				List []struct{ Type, Query string }
			}
			Panels []struct {
				Title   string
				Targets []struct{ Expr string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(read(t, file)), &d))
		for _, v := range d.Templating.List {
			if v.Type == "query" {
				queries = append(queries, regexp.MustCompile(`label_values\((.*), (\w+)\)`).ReplaceAllString(v.Query, `count by ($2) ($1) unless count($1)`))
			}
		}
		for _, panel := range d.Panels {
			require.NotEmpty(t, panel.Targets, panel.Title)
			for _, target := range panel.Targets {
				for _, selector := range selectors(target.Expr) {
					assert.Contains(t, selector, `namespace=~"$namespace", job=~"$job", pool=~"$pool"`, panel.Title)
				}
				queries = append(queries, target.Expr)
			}
		}
	}
	variables := strings.NewReplacer("$namespace", "prod", "$job", "prod/shop-weir", "$pool", ".*", "$__rate_interval", "1m")
	for i, query := range queries {
		queries[i] = variables.Replace(query)
	}
	return queries
}

// alertQueries returns a query for each series that an alert depends on.
func alertQueries(t *testing.T) (queries []string) {
	for _, rule := range alertRules(t) {
		for _, selector := range selectors(rule.Expr) {
			head, reasons, ok := strings.Cut(strings.TrimSuffix(selector, `"}`), `reason=~"`)
			if !ok {
				queries = append(queries, selector)
				continue
			}
			for reason := range strings.SplitSeq(reasons, "|") {
				queries = append(queries, fmt.Sprintf("%sreason=%q}", head, reason))
			}
		}
	}
	return queries
}

// overload sends weir more than it can serve until the test ends.
func overload(t *testing.T, weir *weirtest.Weir) {
	var clients sync.WaitGroup
	t.Cleanup(clients.Wait)
	for range 16 {
		clients.Go(func() {
			for t.Context().Err() == nil {
				if (<-weir.Go("/sleep/20ms")).Status != 200 {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
}

func TestEveryQueryHasDataFromALoadedWeir(t *testing.T) {
	t.Parallel()
	weir := weirtest.Start(t, weirtest.Env{"WEIR_CONCURRENCY": "1", "WEIR_MAX_WORKERS": "3", "WEIR_MAX_QUEUE": "4", "WEIR_MAX_REQUESTS": "200"},
		weirtest.NewApp(t).Command()...)
	dir, port := t.TempDir(), freePort(t)
	config := fmt.Sprintf(`scrape_configs: [{job_name: prod/shop-weir, scrape_interval: 250ms, static_configs: [{targets: [%q], labels: {namespace: prod}}]}]`, weir.AdminAddr)
	weirtest.Exec(t, command(t, "prometheus", "--config.file", write(t, config, dir, "config"), "--storage.tsdb.path", dir, "--web.listen-address", loopback(port)))

	hasData := func(query string) bool {
		answer := get(port, "/api/v1/query?query="+url.QueryEscape(query))
		var body struct {
			Data struct{ Result []json.RawMessage }
		}
		require.NotContains(t, []int{400, 422}, answer.Status, "%s\n%s", query, answer.Body)
		return json.Unmarshal([]byte(answer.Body), &body) == nil && len(body.Data.Result) > 0 && !strings.Contains(answer.Body, `"NaN"`)
	}
	weirtest.Await(t, "the first scrape", func() bool { return hasData("up == 1") })
	overload(t, weir)

	keda := output(t, newChart(t).template(t, sidecar+",weir.podMonitor.enabled=true,weir.autoscaling.with=keda,weir.autoscaling.prometheusAddress=a"))
	empty := slices.Concat(dashboardQueries(t), alertQueries(t), regexp.MustCompile(`query: (.*)`).FindStringSubmatch(keda)[1:])
	for deadline := time.Now().Add(weirtest.Patience); len(empty) > 0 && time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		empty = slices.DeleteFunc(empty, hasData)
	}
	assert.Empty(t, empty, "these queries never had data")

	check := command(t, "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(weir.Admin("GET", "/metrics", "").Body)
	output(t, check)
}
