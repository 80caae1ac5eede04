package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// startAPIServer runs Kubernetes' API server on loopback, with the operators'
// own definitions and a restricted namespace "prod". It returns kubectl for it.
func startAPIServer(t *testing.T) func(stdin string, args ...string) *exec.Cmd {
	dir, port := t.TempDir(), freePort(t)
	etcd, peer := "http://"+loopback(freePort(t)), "http://"+loopback(freePort(t))
	weirtest.Exec(t, command(t, "etcd", "--data-dir", dir+"/etcd", "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", peer))

	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	key := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})), dir, "key")
	token := rand.Text()
	weirtest.Exec(t, command(t, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", dir,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--token-auth-file", write(t, token+",test,1,system:masters\n", dir, "tokens"), "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", "test", "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--disable-admission-plugins", "ServiceAccount"))

	kubectl := func(stdin string, args ...string) *exec.Cmd {
		cmd := command(t, append([]string{"kubectl", "--kubeconfig", "/dev/null", "--cache-dir", dir + "/cache", "--namespace", "prod",
			"--server", "https://" + loopback(port), "--certificate-authority", dir + "/apiserver.crt", "--token", token}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		return cmd
	}
	weirtest.Await(t, "the API server", func() bool { return kubectl("", "get", "--raw", "/readyz").Run() == nil })

	operator := moduleDir(t, "github.com/prometheus-operator/prometheus-operator@v0.92.1") + "/example/prometheus-operator-crd/monitoring.coreos.com_"
	keda := moduleDir(t, "github.com/kedacore/keda/v2@v2.17.2") + "/config/crd/bases/keda.sh_"
	output(t, kubectl("", "create", "-f", operator+"podmonitors.yaml", "-f", operator+"prometheusrules.yaml", "-f", keda+"scaledobjects.yaml"))
	output(t, kubectl("", "create", "namespace", "prod"))
	output(t, kubectl("", "label", "namespace", "prod", "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted"))
	weirtest.Await(t, "the definitions", func() bool { return kubectl("", "get", "podmonitors,prometheusrules,scaledobjects").Run() == nil })
	return kubectl
}

func moduleDir(t *testing.T, module string) string {
	download := command(t, "go", "mod", "download", "-json", module)
	download.Dir = t.TempDir() // outside any module, whose go.sum it would change
	var downloaded struct{ Dir string }
	require.NoError(t, json.Unmarshal([]byte(output(t, download)), &downloaded))
	return downloaded.Dir
}

func TestTheAPIServerAcceptsEveryShape(t *testing.T) {
	t.Parallel()
	c, users, kubectl := newChart(t), newUsersChart(t), startAPIServer(t)
	apply := func(manifests string) *exec.Cmd {
		return kubectl(manifests, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
	}
	const (
		extras = ",weir.podMonitor.enabled=true,weir.prometheusRule.enabled=true,weir.dashboards.enabled=true," +
			"weir.podDisruptionBudget.enabled=true,weir.networkPolicy.enabled=true,weir.tokenSecret.name=admin,weir.settings.WEIR_LIMIT=5"
		hpa  = ",weir.autoscaling.with=hpa"
		keda = ",weir.autoscaling.with=keda,weir.autoscaling.prometheusAddress=http://prometheus:9090"
		// What `helm create` makes is not restricted by itself.
		restricted = "securityContext.runAsNonRoot=true,securityContext.allowPrivilegeEscalation=false," +
			"securityContext.capabilities.drop={ALL},securityContext.seccompProfile.type=RuntimeDefault"
	)
	for _, test := range []struct {
		chart   chart
		values  string
		objects int
	}{
		{c, sidecar, 2}, {c, sidecar + extras + hpa, 8},
		{c, native, 2}, {c, native + extras + keda, 8},
		{c, supervisor, 2}, {c, supervisor + extras + hpa + ",weir.podDisruptionBudget.maxUnavailable=25%", 8},
		{c, gateway, 2}, {c, gateway + extras, 7},
		{users, restricted + extras + keda, 9}, {users, restricted + ",weir.shape=native", 3},
	} {
		accepted := output(t, apply(output(t, test.chart.template(t, test.values))))
		assert.Equal(t, test.objects, strings.Count(accepted, "created"), "%s\n%s", test.values, accepted)
	}

	// The server must be one that can say no.
	for values, want := range map[string]string{
		sidecar + ",pod.nodeSelecter.a=b":                              "nodeSelecter",
		native + ",weir.securityContext.allowPrivilegeEscalation=true": "PodSecurity",
	} {
		out, err := apply(output(t, c.template(t, values))).CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), want)
	}
}
