package deploy

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// The values that each shape needs, as for helm's --set.
const (
	sidecar    = "weir.image=weir:1,app.image=shop:1"
	native     = sidecar + ",weir.shape=native"
	supervisor = sidecar + ",weir.shape=supervisor,app.command={serve}"
	gateway    = "weir.image=weir:1,weir.shape=gateway,weir.upstream=dns+http://shop-headless:3000"
)

// A chart is a folder outside the checkout, with the library packed into it.
type chart string

func newChart(t *testing.T) chart {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(checkout+"/charts")))
	run(t, "helm", "dependency", "update", "--skip-refresh", dir+"/weir")
	return chart(dir + "/weir")
}

// newUsersChart returns what `helm create` makes, changed as the manual says.
func newUsersChart(t *testing.T) chart {
	dir := filepath.Join(t.TempDir(), "shop")
	run(t, "helm", "create", dir)
	library, err := filepath.Abs(checkout + "/charts/weir-library")
	require.NoError(t, err)
	manual := read(t, checkout, "docs/kubernetes.md")
	snippet := func(file string) string {
		return regexp.MustCompile("(?s)# " + file + "\n(.*?)```").FindStringSubmatch(manual)[1]
	}
	write(t, read(t, dir, "Chart.yaml")+strings.Replace(snippet("Chart.yaml"), "../weir/charts/weir-library", library, 1), dir, "Chart.yaml")
	write(t, read(t, dir, "values.yaml")+snippet("values.yaml"), dir, "values.yaml")
	const deployment = "templates/deployment.yaml"
	write(t, strings.Replace(snippet(deployment), "# ... the file as it was ...\n", read(t, dir, deployment), 1), dir, deployment)
	run(t, "helm", "dependency", "update", "--skip-refresh", dir)
	return chart(dir)
}

func (c chart) template(t *testing.T, values string, flags ...string) *exec.Cmd {
	return command(t, append([]string{"helm", "template", "shop", string(c), "--namespace", "prod", "--skip-tests", "--set", values}, flags...)...)
}

// decode finds the object of a kind among manifests.
func decode[T any](t *testing.T, manifests, kind string) (object T) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var node yaml.Node
		var head struct{ Kind string }
		err := decoder.Decode(&node)
		require.NotErrorIs(t, err, io.EOF, "there is no %s", kind)
		require.NoError(t, errors.Join(err, node.Decode(&head)))
		if head.Kind == kind {
			require.NoError(t, node.Decode(&object))
			return object
		}
	}
}

func (c chart) pod(t *testing.T, values string, flags ...string) podSpec {
	t.Helper()
	return decode[deployment](t, output(t, c.template(t, values, flags...)), "Deployment").Spec.Template.Spec
}

func TestChartsPassLint(t *testing.T) {
	t.Parallel()
	run(t, "helm", "lint", "--strict", "--set", sidecar, string(newChart(t)))
	run(t, "helm", "lint", "--strict", checkout+"/charts/weir-library")
}

func TestABadValueIsNamed(t *testing.T) {
	t.Parallel()
	c := newChart(t)
	for values, want := range map[string]string{
		"app.image=shop:1":                                "weir.image",
		"weir.image=weir:1":                               "app.image",
		sidecar + ",replica=3":                            "replica",
		sidecar + ",app.port=0":                           "app/port",
		sidecar + ",app.port=9346":                        "weir.port",
		sidecar + ",weir.port=99999":                      "/port",
		sidecar + ",weir.port=9347":                       "weir.adminPort",
		sidecar + ",weir.shape=sidecart":                  "/shape",
		sidecar + ",weir.shape=supervisor":                "command",
		sidecar + ",weir.upstream=a:1":                    "weir.upstream",
		sidecar + ",weir.podMonitor.enable=true":          "'enable'",
		sidecar + ",weir.settings.LIMIT=1":                "LIMIT",
		sidecar + ",weir.settings.WEIR_DRAIN_DELAY=1s":    "weir.drain.delaySeconds",
		sidecar + ",weir.drain.delaySeconds=0":            "drain/delaySeconds",
		sidecar + ",weir.autoscaling.targetLoad=70":       "autoscaling/targetLoad",
		sidecar + ",weir.autoscaling.minReplicas=11":      "weir.autoscaling.minReplicas",
		sidecar + ",weir.autoscaling.with=keda":           "weir.autoscaling.prometheusAddress",
		sidecar + ",weir.prometheusRule.enabled=true":     "weir.podMonitor.enabled",
		sidecar + ",weir.prometheusRule.without={Stuck}":  "prometheusRule/without",
		sidecar + ",service.type=LoadBalancer":            "weir.trustedProxies",
		gateway + ",weir.upstream=":                       "weir.upstream",
		gateway + ",weir.autoscaling.with=hpa":            "weir.autoscaling.with",
		gateway + ",app.image=shop:1":                     "app.image",
		sidecar + ",pod.containers[0].ports[0].name=http": "weir.portName",
	} {
		out, err := c.template(t, values).CombinedOutput()
		assert.Error(t, err, values)
		assert.Contains(t, string(out), want, values)
	}
	out, _ := c.template(t, native, "--kube-version", "1.32.0").CombinedOutput()
	assert.Contains(t, string(out), "needs Kubernetes 1.33")
}

func TestSettingsReachWeirAsTyped(t *testing.T) {
	t.Parallel()
	values := write(t, `weir: {settings: {WEIR_MAX_QUEUE: 1000000, WEIR_RATE: 2.5, WEIR_BYPASS: "/a: {{b}},/\"c #"}, tokenSecret: {name: admin}}`, t.TempDir(), "values.yaml")
	weir := newChart(t).pod(t, sidecar, "--values", values).Containers[1]
	assert.Subset(t, weir.environ(), []string{"WEIR_MAX_QUEUE=1000000", "WEIR_RATE=2.5", `WEIR_BYPASS=/a: {{b}},/"c #`,
		"WEIR_TRUSTED_PROXIES=loopback,private", "WEIR_ADMIN_TOKEN=secret admin/token"})
}

func TestWeirsContainerGetsItsMounts(t *testing.T) {
	t.Parallel()
	c, mounts := newChart(t), ",weir.volumeMounts[0].name=jobs,weir.volumeMounts[0].mountPath=/jobs"
	assert.Equal(t, []mount{{"jobs", "/jobs"}}, c.pod(t, sidecar+mounts).Containers[1].VolumeMounts)
	out, _ := c.template(t, supervisor+mounts).CombinedOutput()
	assert.Contains(t, string(out), "weir.volumeMounts")
}

func TestTheGracePeriodCoversTheDrain(t *testing.T) {
	t.Parallel()
	c, drain := newChart(t), supervisor+",weir.drain.delaySeconds=7,weir.drain.timeoutSeconds=100,weir.drain.stopSeconds=20"
	pod := c.pod(t, drain)
	assert.Subset(t, pod.Containers[0].environ(), []string{"WEIR_DRAIN_DELAY=7s", "WEIR_DRAIN_TIMEOUT=100s", "WEIR_STOP_TIMEOUT=20s"})
	assert.Equal(t, 132, pod.GracePeriod)
	assert.Equal(t, 900, c.pod(t, drain+",pod.terminationGracePeriodSeconds=900").GracePeriod)
}

func TestOtherContainersOutlastTheDrainToo(t *testing.T) {
	t.Parallel()
	c := newChart(t)
	for _, shape := range []string{sidecar, native, supervisor} {
		tunnel := c.pod(t, shape+",pod.containers[0].name=tunnel").Containers[1]
		assert.Equal(t, "/drained", tunnel.Lifecycle.PreStop.HTTPGet.Path, shape)
	}
}

func TestTheLibraryTakesOverAUsersPort(t *testing.T) {
	t.Parallel()
	c := newUsersChart(t)
	pod := c.pod(t, "service.port=3000")
	app, weir := pod.Containers[0], pod.Containers[1]
	assert.Equal(t, []port{{"", 3000}}, app.Ports)
	assert.Equal(t, "3000", app.ReadinessProbe.HTTPGet.Port, "the app's probes still reach the app")
	assert.Contains(t, weir.Ports, port{"http", 9346})
	assert.Contains(t, weir.environ(), "WEIR_UPSTREAM=127.0.0.1:3000")
	assert.Equal(t, new(false), pod.EnableServiceLinks)

	out, _ := c.template(t, "weir.portName=web").CombinedOutput()
	assert.Contains(t, string(out), "weir.portName")

	file := string(c) + "/templates/deployment.yaml"
	write(t, strings.Replace(read(t, file), "imagePullPolicy:", "lifecycle: {preStop: {sleep: {seconds: 5}}}\n          imagePullPolicy:", 1), file)
	out, _ = c.template(t, "").CombinedOutput()
	assert.Contains(t, string(out), "remove the preStop hook of the container shop")
}

func TestAnAutoscalerOwnsTheReplicas(t *testing.T) {
	t.Parallel()
	c := newChart(t)
	for with, want := range map[string]*int{"none": new(2), "hpa": nil} {
		assert.Equal(t, want, decode[deployment](t, output(t, c.template(t, sidecar+",weir.autoscaling.with="+with)), "Deployment").Spec.Replicas)
	}
}

func TestAReleaseGetsItsOwnRulesAndTheDashboards(t *testing.T) {
	t.Parallel()
	manifests := output(t, newChart(t).template(t, sidecar+
		",weir.podMonitor.enabled=true,weir.prometheusRule.enabled=true,weir.prometheusRule.without={WeirStuckRequest},weir.dashboards.enabled=true"))
	rules := decode[struct{ Spec ruleFile }](t, manifests, "PrometheusRule").Spec.Groups[0].Rules
	assert.Len(t, rules, len(alertRules(t))-1)
	for _, rule := range rules {
		assert.NotEqual(t, "WeirStuckRequest", rule.Alert)
		for _, selector := range selectors(rule.Expr) {
			assert.Contains(t, selector, `job="prod/shop-weir"`)
		}
	}
	data := decode[struct{ Data map[string]string }](t, manifests, "ConfigMap").Data
	for _, file := range dashboardFiles(t) {
		assert.JSONEq(t, read(t, file), data[filepath.Base(file)])
	}
}
