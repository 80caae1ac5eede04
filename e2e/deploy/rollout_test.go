package deploy

import (
	"encoding/json"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// A release is a pod of the chart, running. Its app dies at once on SIGTERM.
type release struct {
	*kubelet
	app         *weirtest.App
	port, admin string
}

func install(t *testing.T, c chart, shape string) release {
	r := release{app: weirtest.NewApp(t), port: freePort(t), admin: freePort(t)}
	values := shape + ",weir.settings.WEIR_LIMIT=1,weir.port=" + r.port + ",weir.adminPort=" + r.admin
	argv := r.app.Command()
	switch shape {
	case gateway:
		values += ",weir.upstream=dns+" + r.app.Serve()
	case sidecar, native:
		port := freePort(t)
		values += ",app.port=" + port
		argv[slices.Index(argv, loopback("{port}"))] = loopback(port)
	}
	file, err := json.Marshal(map[string]map[string][]string{"app": {"command": argv}})
	require.NoError(t, err)
	values = strings.Replace(values, ",app.command={serve}", "", 1)
	r.kubelet = startPod(t, c.pod(t, values, "--values", write(t, string(file), t.TempDir(), "values.json")))
	return r
}

func TestDeletingAPodLosesNoRequest(t *testing.T) {
	t.Parallel()
	c := newChart(t)
	for name, shape := range map[string]string{"sidecar": sidecar, "native": native, "supervisor": supervisor, "gateway": gateway} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := install(t, c, shape)
			answers := make(chan weirtest.Answer, 3)
			send := func(path string) { go func() { answers <- get(r.port, path) }() }
			queued := func(n string) {
				weirtest.Await(t, n+" in the queue", func() bool {
					return strings.Contains(get(r.admin, "/metrics").Body, `weir_queued{pool="default"} `+n+"\n")
				})
			}
			send("/hold/running")
			running := r.app.Next()
			send("/queued")
			queued("1")

			deleted := r.delete()
			weirtest.Await(t, "readiness to fail", func() bool { return !r.ready() })
			send("/late") // from a load balancer that has not heard yet
			queued("2")
			weirtest.Await(t, "the drain delay to end", func() bool {
				conn, err := net.Dial("tcp", loopback(r.port))
				return err != nil || conn.Close() != nil
			})
			running.Release()

			for range cap(answers) {
				answer := <-answers
				assert.NoError(t, answer.Err)
				assert.Equal(t, 200, answer.Status, answer.Body)
			}
			deleted()
			for _, c := range r.all() {
				if c.Name == "weir" || shape == supervisor {
					assert.Zero(t, c.process.Wait())
				}
			}
		})
	}
}

// The kubelet also runs the app's hook when only the app has failed its liveness probe.
func TestRestartingTheAppAloneLeavesWeirServing(t *testing.T) {
	t.Parallel()
	r := install(t, newChart(t), native)
	app := r.Containers[0]
	r.stop(app, nil)
	r.start(app)
	assert.Equal(t, 200, get(r.port, "/").Status)
	assert.True(t, r.ready())
}
