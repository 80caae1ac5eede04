package config_test

import (
	"bytes"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/worker"
	"github.com/weir/weir/limiter"
	"github.com/weir/weir/proxy"
	"github.com/weir/weir/scaler"
)

// load reads assignments. Unless they name an app, it is a command after "--".
func load(assignments ...string) (config.Config, error) {
	env, args := config.NewEnvironment(assignments), []string{"./app"}
	if env["WEIR_UPSTREAM"]+env["WEIR_COMMAND"] != "" {
		args = nil
	}
	return config.Load(env, args)
}

func mustLoad(t *testing.T, assignments ...string) config.Config {
	t.Helper()
	cfg, err := load(assignments...)
	require.NoError(t, err)
	cfg.Values = nil // the text as typed
	return cfg
}

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func onlyRoute(policy proxy.Policy) []config.Route {
	return []config.Route{{PoolName: "default", Route: proxy.Route{Name: "default", Policy: policy}}}
}

func TestDefaults(t *testing.T) {
	assert.Equal(t, config.Config{
		Listen:       config.Address{Network: "tcp", Address: ":8080"},
		AdminListen:  config.Address{Network: "tcp", Address: ":9347"},
		DrainTimeout: 5 * time.Minute,
		Pools: []worker.Options{{
			Name: "default", Command: []string{"./app"}, MinWorkers: 1, ContentType: "application/octet-stream", Buffer: 1 << 20,
			Limiter:     limiter.Options{Burst: 1, MaxQueue: 1000, QueueTimeout: 30 * time.Second},
			IdleTimeout: 5 * time.Minute, StartTimeout: 5 * time.Minute, StopTimeout: 10 * time.Second, StopSignal: syscall.SIGTERM,
			DrainTimeout: 5 * time.Minute,
		}},
		Routes: onlyRoute(proxy.Policy{Timeout: 5 * time.Minute, StopTimeout: 10 * time.Second, Retries: 1, RejectStatus: 503, Priority: 3}),
		Proxy: proxy.Options{
			ClientTimeout: 30 * time.Second, Buffer: 1 << 20, TrustedProxies: prefixes("127.0.0.0/8", "::1/128"),
		},
		Jobs: jobs.Options{TTL: 24 * time.Hour, MaxSize: 1 << 30},
	}, mustLoad(t))
}

func TestEachSettingReachesItsOption(t *testing.T) {
	steps, err := scaler.ParseSteps("tens")
	require.NoError(t, err)
	assert.Equal(t, config.Config{
		Listen:      config.Address{Network: "unix", Address: "/run/weir.sock"},
		AdminListen: config.Address{Network: "tcp", Address: "[::1]:9000"},
		AdminToken:  "Secret", DrainDelay: 1 * time.Second, DrainTimeout: 2 * time.Second,
		Pools: []worker.Options{{
			Name: "default", Command: []string{"app", "a b", "{port}"}, ReadyPath: "/Up?deep=1", Concurrency: 2, ContentType: "application/octet-stream", Buffer: 2000, Kind: worker.H2C,
			Limiter: limiter.Options{
				Limit: 3, MaxQueue: limiter.NoQueue, QueueTimeout: 4 * time.Second, Order: limiter.LIFO,
				MinDuration: 5 * time.Second, Rate: 0.5, Burst: 4, TenantLimit: 8,
			},
			MinWorkers: 0, MaxWorkers: 6, Steps: steps, ScaleInterval: 8 * time.Second, MaxDuration: 9 * time.Second,
			IdleTimeout: 10 * time.Second, StartTimeout: 11 * time.Second, StopTimeout: 12 * time.Second, StopSignal: syscall.SIGQUIT,
			MaxRequests: 7, MaxMemory: 512 << 20, MaxAge: 13 * time.Second, DrainTimeout: 2 * time.Second,
		}},
		Routes: onlyRoute(proxy.Policy{
			Deadline: 6 * time.Second, Timeout: 7 * time.Second, StopTimeout: 12 * time.Second, Priority: 3,
			OnAbort: proxy.Kill, Release: proxy.ReleaseHeaders, Retries: 5, RejectStatus: 429, Bypass: []string{"/a", "/B"},
			TenantHeader: "X-Customer", PriorityHeader: "Priority",
		}),
		Proxy: proxy.Options{
			ClientTimeout: 3 * time.Second, Buffer: 2000, MaxConnections: 9, TrustedProxies: prefixes("10.0.0.0/8", "192.0.2.1/32"),
		},
		AccessLog: true,
		Jobs:      jobs.Options{Dir: "/Jobs", TTL: 14 * time.Second, MaxSize: 2 << 30},
	}, mustLoad(t,
		"WEIR_LISTEN=unix:/run/weir.sock", "WEIR_ADMIN_LISTEN=[::1]:9000", "WEIR_ADMIN_TOKEN=Secret",
		"WEIR_DRAIN_DELAY=1s", "WEIR_DRAIN_TIMEOUT=2s", "WEIR_CLIENT_TIMEOUT=3s", "WEIR_BUFFER=2kB",
		"WEIR_TRUSTED_PROXIES=10.1.2.3/8,192.0.2.1", "WEIR_COMMAND=app 'a b' {port}", "WEIR_READY_PATH=/Up?deep=1",
		"WEIR_CONCURRENCY=2", "WEIR_LIMIT=3", "WEIR_MAX_QUEUE=0", "WEIR_QUEUE_TIMEOUT=4s", "WEIR_QUEUE_ORDER=lifo",
		"WEIR_MIN_DURATION=5s", "WEIR_RATE=0.5", "WEIR_BURST=4", "WEIR_DEADLINE=6s", "WEIR_TIMEOUT=7s", "WEIR_ON_ABORT=kill",
		"WEIR_RETRIES=5", "WEIR_RELEASE=headers", "WEIR_REJECT_STATUS=429", "WEIR_BYPASS=/a,/B",
		"WEIR_MIN_WORKERS=0", "WEIR_MAX_WORKERS=6", "WEIR_SCALE_STEPS=tens", "WEIR_SCALE_INTERVAL=8s", "WEIR_MAX_DURATION=9s",
		"WEIR_IDLE_TIMEOUT=10s", "WEIR_START_TIMEOUT=11s", "WEIR_STOP_TIMEOUT=12s", "WEIR_STOP_SIGNAL=QUIT",
		"WEIR_MAX_REQUESTS=7", "WEIR_MAX_MEMORY=512Mi", "WEIR_MAX_AGE=13s", "WEIR_KIND=h2c", "WEIR_MAX_CONNECTIONS=9",
		"WEIR_ACCESS_LOG=true", "WEIR_TENANT_HEADER=X-Customer", "WEIR_TENANT_LIMIT=8", "WEIR_PRIORITY_HEADER=Priority",
		"WEIR_JOBS_DIR=/Jobs", "WEIR_JOBS_TTL=14s", "WEIR_JOBS_MAX_SIZE=2Gi",
	))
}

func TestAFixedCountIsBothBounds(t *testing.T) {
	pool := mustLoad(t, "WEIR_WORKERS=3").Pools[0]
	assert.Equal(t, []int{3, 3}, []int{pool.MinWorkers, pool.MaxWorkers})
}

func TestSpellingsMeanTheSame(t *testing.T) {
	for name, spellings := range map[string][]string{
		"LISTEN":          {":8000", "8000", " :8000\r\n", ":08000"},
		"ADMIN_LISTEN":    {"unix:/tmp/a", "UNIX:/tmp/a", "unix:///tmp/a"},
		"ADMIN_TOKEN":     {"abc", "abc\n"},
		"CONCURRENCY":     {"", "auto", "AUTO", " Auto ", "\t"},
		"LIMIT":           {"", "none", "None"},
		"MAX_REQUESTS":    {"1000000", "1e+06", "+1000000", "1000000.0", "1_000_000"},
		"QUEUE_ORDER":     {"fifo", "FIFO", "Fifo\r"},
		"QUEUE_TIMEOUT":   {"90s", "1m30s", "1.5m", "90 s", "90S", "1m 30s", "90000ms"},
		"RATE":            {"2.5", "2.5/s", "2.5 / S"},
		"MAX_MEMORY":      {"512Mi", "512MiB", "512 mib", "0.5Gi", "536870912"},
		"BUFFER":          {"512MB", "512M", "512mb", "512000000"},
		"STOP_SIGNAL":     {"INT", "int", "SIGINT", "SigInt", "2"},
		"LOG_LEVEL":       {"warn", "WARN", "Warning"},
		"ACCESS_LOG":      {"true", "TRUE", "yes", "On", "1"},
		"MATCH":           {"GET /a,/b/", "get  /a , /b/,", "GET /a\r\n/b/"},
		"BYPASS":          {"/a,/b", "/a, /b,", "/a /b", "/a\r\n/b"},
		"SCALE_STEPS":     {"25,50,100", "25, 50, 100"},
		"TRUSTED_PROXIES": {"loopback,10.0.0.1/32", "Loopback, 10.0.0.1", "127.0.0.0/8 ::1 ::ffff:10.0.0.1"},
		"UPSTREAM":        {"127.0.0.1:1,127.0.0.1:2", "http://127.0.0.1:1/, HTTP://127.0.0.1:2"},
		"COMMAND":         {"app -x 'a b'", `app  -x "a b"`, "app \\\n  -x a\\ b", "app \\\r\n -x 'a b'\r\n", "app\n-x 'a b'"},
	} {
		t.Run(name, func(t *testing.T) {
			want := mustLoad(t, "WEIR_"+name+"="+spellings[0])
			for _, spelling := range spellings[1:] {
				assert.Equal(t, want, mustLoad(t, "WEIR_"+name+"="+spelling), "%q", spelling)
			}
		})
	}
}

func TestTrustedProxiesByName(t *testing.T) {
	trusts := func(value, ip string) bool {
		return slices.ContainsFunc(mustLoad(t, "WEIR_TRUSTED_PROXIES="+value).Proxy.TrustedProxies,
			func(p netip.Prefix) bool { return p.Contains(netip.MustParseAddr(ip)) })
	}
	for _, ip := range []string{"10.9.8.7", "172.31.0.1", "192.168.0.1", "fd00::1", "127.0.0.1"} {
		assert.True(t, trusts("private", ip), ip)
	}
	assert.False(t, trusts("private", "172.32.0.1"))
	assert.False(t, trusts("none", "127.0.0.1"))
}

func TestDefaultsThatDependOnThePlace(t *testing.T) {
	assert.Equal(t, ":5000", mustLoad(t, "PORT=5000").Listen.Address)
	assert.Equal(t, ":7000", mustLoad(t, "PORT=5000", "WEIR_LISTEN=7000").Listen.Address)
	assert.Equal(t, ":8080", mustLoad(t, "PORT=5000", "WEIR_UPSTREAM=127.0.0.1:5000").Listen.Address, "PORT is the app's")
	assert.Equal(t, 5*time.Second, mustLoad(t, "KUBERNETES_SERVICE_HOST=10.0.0.1").DrainDelay)
	assert.Zero(t, mustLoad(t, "KUBERNETES_SERVICE_HOST=10.0.0.1", "WEIR_DRAIN_DELAY=0").DrainDelay)
}

func TestEveryExampleAndDefaultIsWellFormed(t *testing.T) {
	for _, s := range config.Settings() {
		for _, text := range []string{s.Example, s.Default} {
			assert.NoError(t, config.Malformed(s.Name, text), "%s=%s", s.Name, text)
		}
	}
}

func TestLogLevelAndFormat(t *testing.T) {
	logged := func(assignments ...string) string {
		var out bytes.Buffer
		slog.New(mustLoad(t, assignments...).LogHandler(&out, &out)).Info("hello")
		return out.String()
	}
	assert.True(t, strings.HasPrefix(logged(), `{"time"`))
	assert.True(t, strings.HasPrefix(logged("WEIR_LOG_FORMAT=Text"), "time="))
	assert.Empty(t, logged("WEIR_LOG_LEVEL=warn"))
}
