// Package weirtest runs the real weir binary for tests, on loopback.
//
// A package that uses it calls [Main] from its TestMain. A test then gives
// [Start] some settings and an app: an [App], whose requests it can hold and
// release one by one, or any other program, found by [Require].
package weirtest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because only a failing test uses it up.
const Patience = 30 * time.Second

const module = "github.com/weir/weir"

// built is the binary that all tests of a package share.
var built struct {
	dir  string
	once sync.Once
	err  error
}

// Main runs the tests and exits. In a process that weir spawned from
// [App.Command], it serves as the app instead.
func Main(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == appArgument {
		fatal(serveSpawned(os.Args[2], os.Args[3]))
	}
	var err error
	if built.dir, err = os.MkdirTemp("", "weirtest"); err != nil {
		fatal(err)
	}
	code := m.Run()
	os.RemoveAll(built.dir)
	os.Exit(code)
}

func fatal(err error) {
	fmt.Fprintln(os.Stderr, "weirtest:", err)
	os.Exit(1)
}

// Binary returns the path of weir, built once, with the race detector if the
// test has it.
func Binary(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, built.dir, "TestMain must call weirtest.Main")
	path := filepath.Join(built.dir, "weir")
	built.once.Do(func() { built.err = build(path) })
	require.NoError(t, built.err)
	return path
}

func build(path string) error {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return fmt.Errorf("finding %s: %w", module, err)
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-o", path, ".")
	cmd.Dir = strings.TrimSpace(string(root))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building weir: %w\n%s", err, output)
	}
	// go test reuses a result until something that the test itself opened has changed.
	return filepath.WalkDir(cmd.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// Require returns the path of a program. If there is none it skips the test,
// or fails it when CI is true.
func Require(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not installed", program)
	}
	require.NoError(t, err, ".ci/run must install it")
	return path
}

// Await calls done every 5 ms until it reports true.
// Unlike testify's Eventually it calls
// done on the test's goroutine, where done may use require.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
