package deploy

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/weirtest"
)

func TestTheComposeExampleHangsTogether(t *testing.T) {
	t.Parallel()
	var project struct {
		Services map[string]struct {
			Environment weirtest.Env
			Volumes     []struct{ Source, Target string }
		}
	}
	config := run(t, "docker-compose", "--file", checkout+"/examples/compose/compose.yaml", "config", "--format", "json")
	require.NoError(t, json.Unmarshal([]byte(config), &project))

	// root gets each service's volumes at the paths that the service sees.
	root := t.TempDir()
	for name, service := range project.Services {
		for _, volume := range service.Volumes {
			target := filepath.Join(root, name, volume.Target)
			require.NoError(t, os.MkdirAll(filepath.Dir(target), 0o755))
			run(t, "cp", "-r", volume.Source, target)
		}
	}

	out, code := weirtest.Run(t, project.Services["weir"].Environment, "check")
	assert.Zero(t, code, out)
	assert.Contains(t, run(t, "promtool", "check", "config", root+"/prometheus/etc/prometheus/prometheus.yml"), "1 rule files found")

	var provisioned struct {
		Providers   []struct{ Options struct{ Path string } }
		Datasources []struct{ URL string }
	}
	for _, kind := range []string{"dashboards", "datasources"} {
		require.NoError(t, yaml.Unmarshal([]byte(read(t, only(t, root+"/grafana/etc/grafana/provisioning/"+kind+"/*.yaml"))), &provisioned))
	}
	assert.FileExists(t, root+"/grafana"+provisioned.Providers[0].Options.Path+"/weir-scaler.json")
	assert.FileExists(t, root+"/grafana"+project.Services["grafana"].Environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
	source, err := url.Parse(provisioned.Datasources[0].URL)
	require.NoError(t, err)
	assert.Contains(t, project.Services, source.Hostname())
}
