// Package e2e tests the built binary, as its users run it.
package e2e

import (
	"testing"

	"github.com/weir/weir/internal/weirtest"
)

func TestMain(m *testing.M) { weirtest.Main(m) }
