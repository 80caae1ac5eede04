package weirtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// RequireLinux skips a test that needs /proc or another part of Linux.
func RequireLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
}

// Unshare returns a wrapper for [StartUnder] that gives weir namespaces of its own.
// If this user may not have them it skips the test, or fails it when CI is true.
func Unshare(t testing.TB, args ...string) []string {
	t.Helper()
	program, args := Require(t, "unshare"), append([]string{"--map-root-user"}, args...)
	if output, err := exec.Command(program, slices.Concat(args, []string{"true"})...).CombinedOutput(); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "%s", output)
		t.Skipf("this user cannot run unshare: %s", output)
	}
	return append([]string{program}, args...)
}

// FakeRoot returns a folder that stands for / where limits are read. It has the
// given files, by their paths without the first slash, and proc/self is a link.
func FakeRoot(t testing.TB, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "proc/1"), 0o755))
	require.NoError(t, os.Symlink("1", filepath.Join(root, "proc/self")))
	for name, text := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return root
}
