package deploy

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// tagged returns a new repository that has the checkout's files, tagged v0.9.9.
func tagged(t *testing.T) string {
	repository := t.TempDir()
	for file := range strings.SplitSeq(run(t, "git", "-C", checkout, "ls-files", "--cached", "--others", "--exclude-standard"), "\n") {
		if _, err := os.Stat(filepath.Join(checkout, file)); !errors.Is(err, fs.ErrNotExist) {
			write(t, read(t, checkout, file), repository, file)
		}
	}
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email= commit --no-gpg-sign -m release", "tag --no-sign v0.9.9"} {
		run(t, append([]string{"git", "-C", repository}, strings.Fields(args)...)...)
	}
	return repository
}

// requireServes has an installed weir spawn an app, answer a request and stop.
func requireServes(t *testing.T, weir *exec.Cmd) {
	port := freePort(t)
	weir.Dir = "/"
	weir.Env = append(weir.Env, "WEIR_LISTEN="+loopback(port), "WEIR_ADMIN_LISTEN="+loopback("0"),
		"WEIR_COMMAND='"+strings.Join(weirtest.NewApp(t).Command(), "' '")+"'")
	p := weirtest.Exec(t, weir)
	weirtest.Await(t, "an answer", func() bool { return get(port, "/status/201").Status == 201 })
	assert.Zero(t, p.Terminate())
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, files, 1, pattern)
	return files[0]
}

func TestPackages(t *testing.T) {
	release := command(t, "goreleaser", "release", "--snapshot")
	release.Dir = tagged(t)
	run(t, "git", "-C", release.Dir, "remote", "add", "origin", "https://example.com/example/weir")
	output(t, release)
	dist := release.Dir + "/dist/"
	for _, arch := range []string{"amd64", "arm64"} {
		assert.Equal(t, arch, run(t, "dpkg-deb", "--field", only(t, dist+"*_"+arch+".deb"), "Architecture"))
		only(t, dist+"*_linux_"+arch+".tar.gz")
	}

	t.Run("archive", func(t *testing.T) {
		dir := t.TempDir()
		run(t, "tar", "-C", dir, "-xf", only(t, dist+"*_"+runtime.GOARCH+".tar.gz"))
		assert.Contains(t, run(t, dir+"/weir", "version"), "weir 0.9.9-SNAPSHOT")
		assert.FileExists(t, dir+"/docs/install.md")
	})

	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		dpkg := func(args ...string) {
			run(t, append([]string{"dpkg", "--root", root, "--log", root + "/log", "--force-script-chrootless", "--force-not-root"}, args...)...)
		}
		deb := only(t, dist+"*_"+runtime.GOARCH+".deb")
		dpkg("--install", deb)
		unit := read(t, root, "lib/systemd/system/weir.service")
		field := func(name string) string {
			return root + regexp.MustCompile(`(?m)^` + name + `=(.*)`).FindStringSubmatch(unit)[1]
		}
		program, settings := field("ExecStart"), field("EnvironmentFile")

		verify := command(t, "systemd-analyze", "verify", "--man=false", write(t, strings.Replace(unit, "ExecStart=", "ExecStart="+root, 1), t.TempDir(), "weir.service"))
		warnings, err := verify.CombinedOutput()
		assert.NoError(t, err)
		assert.NotContains(t, string(warnings), "weir.service")

		assert.Contains(t, run(t, program, "version"), "weir 0.9.9-SNAPSHOT")
		weir := command(t, program)
		weir.Env = regexp.MustCompile(`(?m)^WEIR_.*`).FindAllString(read(t, settings), -1)
		requireServes(t, weir)

		write(t, "WEIR_LIMIT=3\n", settings)
		dpkg("--install", deb)
		assert.Equal(t, "WEIR_LIMIT=3\n", read(t, settings), "the settings outlast a reinstall")
		dpkg("--purge", "weir")
		assert.NoFileExists(t, program)
		assert.NoFileExists(t, settings)
	})
}

func TestGoInstallFromGit(t *testing.T) {
	const module = "github.com/weir/weir"
	run(t, "go", "mod", "download", "-C", checkout)
	install := command(t, "go", "install", module+"@v0.9.9")
	install.Dir = t.TempDir()
	// A module cache of its own keeps the made-up version out of the real one, which serves the dependencies.
	install.Env = append(os.Environ(), "GOBIN="+install.Dir, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
		"GOPROXY=file://"+run(t, "go", "env", "GOMODCACHE")+"/cache/download", "GOSUMDB=off", "GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+tagged(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	output(t, install)
	assert.Equal(t, "weir 0.9.9", run(t, install.Dir+"/weir", "version"))
	requireServes(t, command(t, install.Dir+"/weir"))
}
