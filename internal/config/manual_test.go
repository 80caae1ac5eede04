package config_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/config"
)

func TestTheManualHasARowForEachSettingAndNoOther(t *testing.T) {
	manual, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	var want []string
	for _, s := range config.Settings() {
		mark := ""
		if s.Spawned {
			mark = " †"
		}
		want = append(want, fmt.Sprintf("| `%s`%s | `%s` | %s | `%s` |", s.Name, mark, s.Default, s.Help, s.Example))
	}
	assert.ElementsMatch(t, want, regexp.MustCompile("(?m)^\\| `WEIR_.*").FindAllString(string(manual), -1))
}
