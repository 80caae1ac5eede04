package deploy

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const rulesFile = checkout + "/charts/weir-library/rules/alerts.yaml"

type (
	ruleFile struct{ Groups []struct{ Rules []rule } }
	rule     struct{ Alert, Expr string }
)

func alertRules(t *testing.T) []rule {
	var file ruleFile
	require.NoError(t, yaml.Unmarshal([]byte(read(t, rulesFile)), &file))
	return file.Groups[0].Rules
}

// selectors returns each use of one of weir's metrics in a query, with its labels.
func selectors(query string) []string {
	return regexp.MustCompile(`weir_\w+(\{[^}]*\})?`).FindAllString(query, -1)
}

func TestAlertsFireWhenTheyShouldAndOnlyThen(t *testing.T) {
	t.Parallel()
	run(t, "promtool", "check", "rules", "--lint-fatal", rulesFile)
	run(t, "promtool", "test", "rules", "testdata/alerts.yaml")
}

func TestEveryAlertIsTestedExplainedAndCanBeLeftOut(t *testing.T) {
	t.Parallel()
	for _, rule := range alertRules(t) {
		for file, text := range map[string]string{
			"e2e/deploy/testdata/alerts.yaml":        "alertname: " + rule.Alert,
			"docs/alerts.md":                         "## " + rule.Alert,
			"charts/weir-library/values.schema.json": rule.Alert,
		} {
			assert.Contains(t, read(t, checkout, file), text, file)
		}
	}
}
