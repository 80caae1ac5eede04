package deploy

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// The parts of a Deployment that the tests read.
type (
	deployment struct {
		Spec struct {
			Replicas *int
			Template struct{ Spec podSpec }
		}
	}
	podSpec struct {
		InitContainers     []*container `yaml:"initContainers"`
		Containers         []*container
		GracePeriod        int   `yaml:"terminationGracePeriodSeconds"`
		EnableServiceLinks *bool `yaml:"enableServiceLinks"`
	}
	container struct {
		Name          string
		Command, Args []string
		Env           []struct {
			Name, Value string
			ValueFrom   struct {
				Secret struct{ Name, Key string } `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
		Ports          []port
		VolumeMounts   []mount `yaml:"volumeMounts"`
		RestartPolicy  string  `yaml:"restartPolicy"`
		StartupProbe   action  `yaml:"startupProbe"`
		ReadinessProbe action  `yaml:"readinessProbe"`
		LivenessProbe  action  `yaml:"livenessProbe"`
		Lifecycle      struct {
			PreStop action `yaml:"preStop"`
		}

		process *weirtest.Process
	}
	port struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	mount struct {
		Name string
		Path string `yaml:"mountPath"`
	}
	// An action is a probe or a hook. The zero value succeeds.
	action struct {
		Exec    struct{ Command []string }
		HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
	}
)

func (c *container) environ() (env []string) {
	for _, v := range c.Env {
		if secret := v.ValueFrom.Secret; secret.Name != "" {
			v.Value = "secret " + secret.Name + "/" + secret.Key
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}

// A kubelet runs a pod's containers as processes, in the order that Kubernetes
// documents under "Pod Lifecycle" and "Sidecar Containers", and that killContainer
// and terminationOrdering in its source carry out.
type kubelet struct {
	podSpec
	t        *testing.T
	volumes  string
	sidecars []*container
}

// startPod returns once the pod is ready.
func startPod(t *testing.T, pod podSpec) *kubelet {
	k := &kubelet{podSpec: pod, t: t, volumes: t.TempDir()}
	for _, c := range pod.InitContainers {
		if c.RestartPolicy == "Always" {
			k.start(c)
			k.sidecars = append(k.sidecars, c)
		} else {
			output(t, k.main(c))
		}
	}
	for _, c := range pod.Containers {
		k.start(c)
	}
	weirtest.Await(t, "the pod to be ready", k.ready)
	return k
}

func (k *kubelet) all() []*container { return slices.Concat(k.sidecars, k.Containers) }

func (k *kubelet) start(c *container) {
	c.process = weirtest.Exec(k.t, k.main(c))
	weirtest.Await(k.t, "the startup probe of "+c.Name, func() bool { return k.do(c, c.StartupProbe) })
}

// main is the container's own process. Only weir's image has an entry point.
func (k *kubelet) main(c *container) *exec.Cmd {
	if len(c.Command) == 0 {
		return k.inside(c, append([]string{"/weir"}, c.Args...))
	}
	return k.inside(c, slices.Concat(c.Command, c.Args))
}

// inside maps the container's paths to this machine's, and its ports to loopback.
func (k *kubelet) inside(c *container, args []string) *exec.Cmd {
	args = slices.Clone(args)
	for i, arg := range args {
		for _, m := range c.VolumeMounts {
			if rest, ok := strings.CutPrefix(arg, m.Path); ok && m.Name == "weir" {
				args[i] = k.volumes + rest
			}
		}
	}
	if args[0] == "/weir" {
		args[0] = weirtest.Binary(k.t)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}
	for _, v := range c.environ() {
		cmd.Env = append(cmd.Env, strings.Replace(v, "LISTEN=:", "LISTEN=127.0.0.1:", 1))
	}
	return cmd
}

func (k *kubelet) do(c *container, a action) bool {
	switch {
	case a.Exec.Command != nil:
		return k.inside(c, a.Exec.Command).Run() == nil
	case a.HTTPGet.Path != "":
		return get(a.HTTPGet.Port, a.HTTPGet.Path).Status == 200
	}
	return true
}

func (k *kubelet) ready() bool {
	return !slices.ContainsFunc(k.all(), func(c *container) bool { return !k.do(c, c.ReadinessProbe) })
}

// stop ends one container: its hook, then the wait for its turn, then SIGTERM.
func (k *kubelet) stop(c *container, after []*container) {
	assert.True(k.t, k.do(c, c.Lifecycle.PreStop), "the preStop hook of %s failed or hung", c.Name)
	for _, other := range after {
		other.process.Wait()
	}
	c.process.Terminate()
}

// delete begins to stop all containers at once. Only the sidecars have to wait
// their turn, after the main containers and in the reverse of their order.
func (k *kubelet) delete() (wait func()) {
	var group sync.WaitGroup
	for i, c := range k.all() {
		require.True(k.t, k.do(c, c.LivenessProbe))
		var after []*container
		if i < len(k.sidecars) {
			after = k.all()[i+1:]
		}
		group.Go(func() { k.stop(c, after) })
	}
	return group.Wait
}
