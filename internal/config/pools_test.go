package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/proxy"
)

func loadWords(assignments string) (config.Config, error) {
	return config.Load(config.NewEnvironment(strings.Fields(assignments)), nil)
}

func TestRoutesMatchBeforePoolsAndTheDefaultPoolLast(t *testing.T) {
	cfg, err := loadWords(`WEIR_COMMAND=web WEIR_POOLS=Big-Render,mail,api WEIR_ROUTES=z,a
		WEIR_POOL_BIG_RENDER_COMMAND=r WEIR_POOL_BIG_RENDER_MATCH=/render/
		WEIR_POOL_MAIL_COMMAND=m
		WEIR_POOL_API_UPSTREAM=api:80 WEIR_POOL_API_MATCH=api.example.com/
		WEIR_ROUTE_Z_MATCH=/z WEIR_ROUTE_Z_POOL=BIG_RENDER WEIR_ROUTE_A_MATCH=/a WEIR_ROUTE_A_POOL=mail`)
	require.NoError(t, err)
	var order []string
	for _, r := range cfg.Routes {
		order = append(order, fmt.Sprint(r.PoolName, " ", r.Name, " ", r.Match))
	}
	assert.Equal(t, []string{
		"big-render z [/z]", "mail a [/a]", "big-render default [/render/]", "api default [api.example.com/]", "default default []",
	}, order)
}

func TestABackgroundPoolGetsNoRouteAndAnExecPoolItsType(t *testing.T) {
	cfg, err := loadWords(`WEIR_COMMAND=mailer WEIR_KIND=background WEIR_POOLS=cron,pdf
		WEIR_POOL_CRON_COMMAND=cron WEIR_POOL_CRON_KIND=Background WEIR_POOL_CRON_WORKERS=2
		WEIR_POOL_PDF_COMMAND=pdf WEIR_POOL_PDF_KIND=exec WEIR_POOL_PDF_MATCH=/ WEIR_POOL_PDF_CONTENT_TYPE=text/plain;charset=utf-8`)
	require.NoError(t, err)
	require.Len(t, cfg.Routes, 1)
	assert.Equal(t, "pdf", cfg.Routes[0].PoolName)
	assert.Equal(t, []int{1, 2}, []int{cfg.Pools[0].MinWorkers, cfg.Pools[1].MinWorkers})
	assert.Equal(t, "text/plain;charset=utf-8", cfg.Pools[2].ContentType)
}

func TestPoolsInheritNothing(t *testing.T) {
	cfg, err := loadWords("WEIR_COMMAND=web WEIR_LIMIT=5 WEIR_POOLS=a WEIR_POOL_A_COMMAND=a WEIR_POOL_A_MATCH=/a WEIR_POOL_A_MAX_QUEUE=7")
	require.NoError(t, err)
	assert.Equal(t, limiter.Options{Limit: 5, Burst: 1, MaxQueue: 1000, QueueTimeout: 30 * time.Second}, cfg.Pools[0].Limiter)
	assert.Equal(t, limiter.Options{Burst: 1, MaxQueue: 7, QueueTimeout: 30 * time.Second}, cfg.Pools[1].Limiter)
}

func TestARouteHasItsPoolsPolicyButForWhatItSets(t *testing.T) {
	cfg, err := loadWords(`WEIR_COMMAND=web WEIR_DEADLINE=1s WEIR_RELEASE=headers WEIR_PRIORITY_HEADER=P WEIR_ROUTES=plain,own
		WEIR_ROUTE_PLAIN_MATCH=/plain WEIR_ROUTE_OWN_MATCH=/own WEIR_ROUTE_OWN_PRIORITY=0 WEIR_ROUTE_OWN_DEADLINE=1m
		WEIR_ROUTE_OWN_RELEASE=done WEIR_ROUTE_OWN_LIMIT=2 WEIR_ROUTE_OWN_RATE=3 WEIR_ROUTE_OWN_MIN_DURATION=4s`)
	require.NoError(t, err)
	plain, own, want := cfg.Routes[0], cfg.Routes[1], cfg.Routes[2].Policy
	assert.Equal(t, want, plain.Policy)
	assert.Zero(t, plain.Gate)

	want.Priority, want.PriorityHeader, want.Deadline, want.Release = 0, "", time.Minute, proxy.ReleaseDone
	assert.Equal(t, want, own.Policy)
	assert.Equal(t, limiter.GateOptions{Limit: 2, Rate: 3, MinDuration: 4 * time.Second}, own.Gate)
}

func TestAMistakeInAPoolOrRouteGetsOneLineThatNamesItsVariable(t *testing.T) {
	const (
		pool  = "WEIR_POOLS=a WEIR_POOL_A_COMMAND=a WEIR_POOL_A_MATCH=/a "
		route = "WEIR_COMMAND=web WEIR_ROUTES=r WEIR_ROUTE_R_MATCH=/r "
	)
	for assignments, want := range map[string]string{
		pool + "WEIR_POOL_A_MATCH=":            `^WEIR_POOL_A_MATCH=none .*no request.*Example: WEIR_POOL_A_MATCH=`,
		pool + "WEIR_POOL_A_COMMAND=":          `^WEIR_POOL_A_COMMAND=none .*needs this or WEIR_POOL_A_UPSTREAM`,
		pool + "WEIR_POOL_B_COMMAND=b":         `^WEIR_POOL_B_COMMAND: .*not in WEIR_POOLS`,
		pool + "WEIR_POOL_A_LIMT=1":            `^WEIR_POOL_A_LIMT: .*mean WEIR_POOL_A_LIMIT\?`,
		pool + "WEIR_POOL_A_LOG_LEVEL=debug":   `^WEIR_POOL_A_LOG_LEVEL: there is no such setting`,
		pool + "WEIR_POOL_A_LIMIT=x":           `^WEIR_POOL_A_LIMIT=x: not a whole number`,
		pool + "WEIR_POOL_A_BURST=2":           `^WEIR_POOL_A_BURST=2: needs WEIR_POOL_A_RATE`,
		pool + "WEIR_LIMIT=2":                  `^WEIR_LIMIT=2: .*inherit nothing`,
		pool + "WEIR_POOLS=a,A":                `^WEIR_POOLS=a,A: two of these would share`,
		pool + "WEIR_POOLS=a,a-max":            `^WEIR_POOLS=a,a-max: .*share WEIR_POOL_A_MAX_`,
		pool + route + "WEIR_COMMAND=":         `^WEIR_ROUTE_R_POOL=default .*no such pool, only a\.`,
		route + "WEIR_ROUTE_R_POOL=x":          `^WEIR_ROUTE_R_POOL=x: there is no such pool, only default\.`,
		pool + "WEIR_POOL_A_KIND=background":   `^WEIR_POOL_A_MATCH=/a: .*takes no requests`,
		route + "WEIR_KIND=background":         `^WEIR_ROUTE_R_POOL=default .*takes no requests`,
		route + "WEIR_ROUTE_R_MATCH=":          `^WEIR_ROUTE_R_MATCH=none .*no request`,
		route + "WEIR_ROUTE_R_MATCH=r":         `^WEIR_ROUTE_R_MATCH=r: .*\[METHOD \]\[HOST\]/PATH`,
		route + "WEIR_ROUTE_R_PRIORITY=8":      `^WEIR_ROUTE_R_PRIORITY=8: must be at most 7`,
		route + "WEIR_ROUTE_S_LIMIT=1":         `^WEIR_ROUTE_S_LIMIT: .*not in WEIR_ROUTES`,
		route + "WEIR_ROUTE_R_MIN_DURATION=1s": `^WEIR_ROUTE_R_MIN_DURATION=1s: needs WEIR_ROUTE_R_LIMIT`,
	} {
		_, err := loadWords(assignments)
		if assert.Error(t, err, assignments) {
			assert.Regexp(t, want+".*$", err.Error())
		}
	}
}
