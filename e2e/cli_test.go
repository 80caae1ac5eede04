package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/status"
	"github.com/weir/weir/internal/weirtest"
)

func TestAMistakeGetsOneLineThatSaysWhatToDo(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t).Serve()
	taken := weirtest.NewApp(t).Serve()
	nowhere := "unix:" + filepath.Join(t.TempDir(), "none")
	for _, c := range []struct {
		env  weirtest.Env
		args string
		code int
		says string
	}{
		{nil, "", 2, "WEIR_UPSTREAM=127.0.0.1:3000 weir"},
		{nil, "--", 2, "weir -- gunicorn"},
		{nil, "gunicorn app:app", 2, "put -- before"},
		{nil, "--limit 5", 2, "weir help"},
		{nil, "check ./app", 2, "weir check -- ./app"},
		{nil, "drain now", 2, "takes no arguments"},
		{nil, "status --yaml", 2, "--json"},
		{nil, "demo 5", 2, "weir demo 3m"},
		{nil, "install", 2, "weir install /opt/weir"},
		{nil, "install /dev/null/bin", 1, "not a directory"},
		{weirtest.Env{"WEIR_UPSTREAM": app, "WEIR_TIMEOUT": "30"}, "", 2, "Example: WEIR_TIMEOUT=30s"},
		{weirtest.Env{"WEIR_UPSTREAM": app, "WEIR_LISTEN": taken}, "", 1, "another address with WEIR_LISTEN"},
		{weirtest.Env{"WEIR_UPSTREAM": app, "WEIR_ADMIN_LISTEN": taken}, "", 1, "another address with WEIR_ADMIN_LISTEN"},
		{weirtest.Env{"WEIR_ADMIN_LISTEN": nowhere}, "health", 1, "set WEIR_ADMIN_LISTEN"},
		{weirtest.Env{"WEIR_LISTEN": "127.0.0.1:0", "WEIR_ADMIN_LISTEN": "127.0.0.1:0"}, "-- no-such-app", 1, "install it, or give its full path"},
		{weirtest.Env{"WEIR_ADMIN_LISTEN": app}, "status", 1, "not weir's admin port"},
	} {
		t.Run(c.says, func(t *testing.T) {
			output, code := weirtest.Run(t, c.env, strings.Fields(c.args)...)
			assert.Equal(t, c.code, code)
			assert.Regexp(t, `^weir: .*\n$`, output)
			assert.Contains(t, output, c.says)
		})
	}
}

func TestHelpListsEverySetting(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"help"}, {"--help"}, {"install", "-h"}} {
		output, code := weirtest.Run(t, nil, args...)
		assert.Zero(t, code)
		for _, setting := range config.Settings() {
			assert.Contains(t, output, setting.Name+"="+setting.Default)
		}
	}
}

func TestCheckPrintsTheSettingsInEffectButNoSecret(t *testing.T) {
	t.Parallel()
	output, code := weirtest.Run(t, weirtest.Env{
		"WEIR_COMMAND": "app $HOME", "WEIR_LIMIT": " 8 ", "WEIR_ADMIN_TOKEN": "hush", "WEIR_FLAVOUR": "x", "KUBERNETES_SERVICE_HOST": "k",
	}, "check")
	assert.Zero(t, code)
	assert.Contains(t, output, "WEIR_COMMAND='app $HOME'\nWEIR_LIMIT=8\n")
	assert.Regexp(t, `WEIR_MAX_QUEUE=1000 +# default\n`, output)
	assert.Regexp(t, `WEIR_DRAIN_DELAY=5s +# default in Kubernetes\n`, output)
	assert.Contains(t, output, `not a setting: "WEIR_FLAVOUR"`)
	assert.NotContains(t, output, "hush")
}

func TestHealthFollowsReadiness(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{})
	// As in an image's health check: a port with no host, and the app's settings out of reach.
	_, port, _ := net.SplitHostPort(w.AdminAddr)
	env := weirtest.Env{"WEIR_ADMIN_LISTEN": ":" + port, "WEIR_WORKERS": "1"}
	output, code := weirtest.Run(t, env, "health")
	assert.Zero(t, code, output)

	w.Signal(syscall.SIGTERM)
	w.AwaitReady(false)
	output, code = weirtest.Run(t, env, "health")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "draining")
}

func TestStatusAsTextAndAsJSON(t *testing.T) {
	t.Parallel()
	w := startBusy(t, weirtest.Env{})
	env := weirtest.Env{"WEIR_ADMIN_LISTEN": w.AdminAddr}
	output, code := weirtest.Run(t, env, "status")
	assert.Zero(t, code)
	assert.Contains(t, output, "1 in flight, limit 1, 1 queued")
	assert.Regexp(t, fmt.Sprintf(`pid %d +ready`, w.held.PID), output)

	output, _ = weirtest.Run(t, env, "status", "--json")
	var s status.Status
	require.NoError(t, json.Unmarshal([]byte(output), &s))
	assert.Equal(t, w.PID, s.PID)
	assert.Equal(t, 1, s.Pools[0].Queued)
}

// From another container of the pod, weir's process id is some other process's.
func TestDrainSignalsNoOtherProgram(t *testing.T) {
	t.Parallel()
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, bystander.Start())
	admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(status.Status{PID: bystander.Process.Pid, Pools: []status.Pool{{}}}))
	}))
	defer admin.Close()

	output, code := weirtest.Run(t, weirtest.Env{"WEIR_ADMIN_LISTEN": admin.Listener.Addr().String()}, "drain")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "weir's own container")
	require.NoError(t, bystander.Process.Signal(syscall.SIGTERM))
	assert.EqualError(t, bystander.Wait(), "signal: terminated")
}

func TestUnixSocketsServeAndOutliveAKilledWeir(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "weir") //nolint:usetesting // t.TempDir can be too long for a socket's name
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	env := weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve(), "WEIR_LISTEN": "unix:" + dir + "/in", "WEIR_ADMIN_LISTEN": "unix:" + dir + "/admin"}
	first := weirtest.Listen(t, env)
	output, _ := weirtest.Run(t, env)
	assert.Contains(t, output, "already in use")
	first.Signal(syscall.SIGKILL)
	first.Wait()

	second := weirtest.Listen(t, env)
	output, code := weirtest.Run(t, env, "status")
	assert.Zero(t, code, output)
	second.Signal(syscall.SIGTERM)
	assert.Zero(t, second.Wait())
	assert.NoFileExists(t, dir+"/in")

	require.NoError(t, os.WriteFile(dir+"/in", []byte("precious"), 0o600))
	_, code = weirtest.Run(t, env)
	assert.Equal(t, 1, code)
	assert.FileExists(t, dir+"/in")
}

func TestInstallMakesACopyThatCanReplaceItself(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "bin")
	output, code := weirtest.Run(t, nil, "install", dir)
	require.Zero(t, code, output)
	installed := filepath.Join(dir, "weir")
	require.NoError(t, exec.Command(installed, "install", dir).Run())

	version, err := exec.Command(installed, "version").Output()
	require.NoError(t, err)
	assert.Equal(t, "weir (devel)\n", string(version))
	info, err := os.Stat(installed)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o755), info.Mode(), "the app's container may run as another user")
	entries, _ := os.ReadDir(dir)
	assert.Len(t, entries, 1)
}
