package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/config"
)

func TestABadSettingGetsOneLineWithItsNameTheCauseAndAnExample(t *testing.T) {
	const upstream = "WEIR_UPSTREAM=127.0.0.1:3000"
	for _, c := range [][]string{ // the cause, the variable at fault, and any others
		{"not a whole number", "WEIR_LIMIT=ten"},
		{"not a whole number", "WEIR_LIMIT=1,000"},
		{"not a whole number", "WEIR_LIMIT=2.5"},
		{"not a whole number", "WEIR_LIMIT=NaN"},
		{"not a whole number", "WEIR_LIMIT=1\n2"},
		{"quotes", `WEIR_LIMIT="5"`},
		{"quotes", `WEIR_UPSTREAM="app:80"`},
		{"quotes", `WEIR_LISTEN=':80'`},
		{"ambiguous", "WEIR_LIMIT=1.000"},
		{"ambiguous", "WEIR_MAX_QUEUE=10.000"},
		{"at least 1", "WEIR_LIMIT=0"},
		{"at least 0", "WEIR_MAX_QUEUE=-1"},
		{"at most", "WEIR_MAX_QUEUE=99999999999999999999"},
		{"at least 400", "WEIR_REJECT_STATUS=200"},
		{"above 0", "WEIR_RATE=0"},
		{"above 0", "WEIR_RATE=inf"},
		{"above 0", "WEIR_RATE=1,5"},
		{"above 0", "WEIR_RATE=10/m"},
		{"unit", "WEIR_TIMEOUT=30"},
		{"unit", "WEIR_MAX_AGE=1d"},
		{"negative", "WEIR_DRAIN_DELAY=-1s"},
		{"longer than 0", "WEIR_QUEUE_TIMEOUT=0"},
		{"comma", "WEIR_MAX_MEMORY=1,5G"},
		{"not a size", "WEIR_BUFFER=-1"},
		{"give a unit", "WEIR_MAX_MEMORY=512"},
		{"adaptive, fifo, lifo", "WEIR_QUEUE_ORDER=random"},
		{"not a signal", "WEIR_STOP_SIGNAL=TERMINATE"},
		{"not a signal", "WEIR_STOP_SIGNAL=0"},
		{"host:port", "WEIR_LISTEN=localhost"},
		{"host:port", "WEIR_LISTEN=http://localhost:80"},
		{"host:port", "WEIR_LISTEN=:99999"},
		{"not an IP address", "WEIR_TRUSTED_PROXIES=10.0.0.0/33"},
		{"begin with /", "WEIR_READY_PATH=healthz"},
		{"percent-encoded", "WEIR_READY_PATH=/a\r\nb"},
		{"exact path", "WEIR_BYPASS=/static/*"},
		{"sh -c", "WEIR_COMMAND=app | tee log"},
		{"sh -c", "WEIR_COMMAND=cd /srv && app"},
		{"sh -c", "WEIR_COMMAND=app 2>log"},
		{"unclosed quote", "WEIR_COMMAND=app 'x"},
		{"one header", "WEIR_TENANT_HEADER=X-Customer:"},
		{"not a name", "WEIR_POOLS=a/b"},
		{"reserved", "WEIR_POOLS=Default"},
		{"wildcard", "WEIR_MATCH=/a/*"},
		{"ftp", "WEIR_UPSTREAM=ftp://host:21"},

		{"one or the other", upstream, "WEIR_COMMAND=app"},
		{"only when weir spawns", "WEIR_WORKERS=2", upstream},
		{"only when weir spawns", "WEIR_MAX_MEMORY=1Gi", upstream},
		{"only when weir spawns", "WEIR_ON_ABORT=kill", upstream},
		{"a port of its own", upstream, "WEIR_LISTEN=3000"},
		{"a port of its own", upstream, "WEIR_LISTEN=localhost:3000"},
		{"must differ", "WEIR_LISTEN=127.0.0.1:9347"},
		{"needed with WEIR_TLS_CERT", "WEIR_TLS_KEY=none", "WEIR_TLS_CERT=/a"},
		{"no such file", "WEIR_TLS_CERT=/nowhere/a", "WEIR_TLS_KEY=/nowhere/b"},
		{"needed with WEIR_JOBS_MATCH", "WEIR_JOBS_DIR=none", "WEIR_JOBS_MATCH=POST /a"},
		{"without WEIR_JOBS_DIR", "WEIR_JOBS_TTL=1h"},
		{"give a unit", "WEIR_JOBS_MAX_SIZE=100", "WEIR_JOBS_DIR=/a"},
		{"needs WEIR_TENANT_HEADER", "WEIR_TENANT_LIMIT=2"},
		{"fixed WEIR_WORKERS", "WEIR_MAX_WORKERS=4", "WEIR_WORKERS=2"},
		{"above WEIR_MAX_WORKERS", "WEIR_MIN_WORKERS=4", "WEIR_MAX_WORKERS=2"},
		{"needs WEIR_LIMIT", "WEIR_MIN_DURATION=1s"},
		{"only when weir spawns", "WEIR_KIND=exec", upstream},
		{"only when WEIR_KIND is exec", "WEIR_CONTENT_TYPE=text/plain"},
		{"not a media type", "WEIR_CONTENT_TYPE=json", "WEIR_KIND=exec"},
		{"not a media type", "WEIR_CONTENT_TYPE=text/plain;\r\n a=b", "WEIR_KIND=exec"},
		{"KIND is exec", "WEIR_WORKERS=2", "WEIR_KIND=exec"},
		{"KIND is background", "WEIR_LIMIT=2", "WEIR_KIND=background"},
		{"background, exec, h2c, http", "WEIR_KIND=cgi", "WEIR_CONTENT_TYPE=text/plain"},
		{"needs WEIR_RATE", "WEIR_BURST=5"},
		{"not a whole number", "WEIR_LIMIT=x", "WEIR_MIN_DURATION=1s"},

		{"mean WEIR_MAX_QUEUE?", "WEIR_MAXQUEUE=5"},
		{"mean WEIR_MAX_QUEUE?", "WEIR_QUEUE_MAX=5"},
		{"mean WEIR_CONCURRENCY?", "WEIR_CONCURENCY=5"},
		{"mean WEIR_LIMIT?", "WEIR_LIMTI=5"},
		{"mean WEIR_LIMIT?", "weir_limit=5"},
		{"mean WEIR_LIMIT?", "WEIR_LIMIT =5"},
		{"mean WEIR_WORKERS?", "WEIR_WORKER=5"},
	} {
		t.Run(c[1], func(t *testing.T) {
			_, err := load(c[1:]...)
			require.ErrorContains(t, err, c[0])
			name, _, _ := strings.Cut(c[1], "=")
			assert.Regexp(t, `^'?`+name+`.*Example: WEIR_\w+=\S.*$`, err.Error())
		})
	}
}

func TestAllProblemsAreListedAtOnce(t *testing.T) {
	_, err := config.Load(config.Environment{"WEIR_LIMIT": "x", "WEIR_TIMEOUT": "1", "WEIR_UPSTRAEM": "a:1", "WEIR_BURST": "0"}, nil)
	require.ErrorIs(t, err, config.ErrNoApp)
	assert.Len(t, strings.Split(err.Error(), "\n"), 5)
}

func TestACommandGivenTwiceIsRefused(t *testing.T) {
	_, err := config.Load(config.Environment{"WEIR_COMMAND": "a"}, []string{"b"})
	assert.ErrorContains(t, err, "also a command after --")
}

func TestAPasswordInAnUpstreamIsNotRepeated(t *testing.T) {
	_, err := load("WEIR_UPSTREAM=http://me:hush@app:80")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hush")
}

func TestAnInvisibleMarkBeforeANameIsShown(t *testing.T) {
	_, err := load("\ufeffWEIR_LIMIT=5")
	assert.ErrorContains(t, err, `"\ufeffWEIR_LIMIT": there is no such setting`)
}

func TestABadPortIsTracedToItsVariable(t *testing.T) {
	_, err := load("PORT=http")
	assert.ErrorContains(t, err, "(from PORT)")
}

func TestTheSamePortElsewhereIsNoLoop(t *testing.T) {
	assert.Len(t, mustLoad(t, "WEIR_UPSTREAM=app:8080,192.0.2.1:8080").Pools[0].Upstreams, 2)
}

func TestServiceLinksAreIgnoredAndOtherStraysNamed(t *testing.T) {
	assert.Empty(t, mustLoad(t,
		"WEIR_PORT=tcp://10.0.0.1:80", "WEIR_SERVICE_HOST=10.0.0.1", "WEIR_SERVICE_PORT=80", "WEIR_SERVICE_PORT_HTTP=80",
		"WEIR_PORT_80_TCP=tcp://10.0.0.1:80", "WEIR_PORT_80_TCP_PORT=80", "WEIR_PORT_80_TCP_ADDR=10.0.0.1",
		"WEIR_ADMIN_PORT=tcp://10.0.0.1:9347", "WEIR_ADMIN_SERVICE_HOST=10.0.0.1", "WEIR_LIMITS=",
	).Unknown)
	assert.Equal(t, []string{"WEIR_PORT", "WEIR_VERSION"}, mustLoad(t, "WEIR_PORT=9000", "WEIR_VERSION=1").Unknown)
}
