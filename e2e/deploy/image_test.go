package deploy

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

// A builder is buildah with a store of its own, and with a stand-in for the Go
// image that borrows this machine's toolchain, so that it needs no registry.
type builder struct {
	t       *testing.T
	buildah []string
}

func newBuilder(t *testing.T) builder {
	if os.Geteuid() != 0 && os.Getenv("CI") != "true" {
		t.Skip("mounting an image needs root")
	}
	dir := t.TempDir()
	b := builder{t, []string{"buildah", "--root", dir + "/root", "--runroot", dir + "/run", "--storage-driver", "vfs"}}
	base := b.run("from", "scratch")
	libraries := regexp.MustCompile(`/\S+`).FindAllString(run(t, "ldd", "/bin/sh"), -1)
	for _, file := range append(libraries, "/bin/sh", "/etc/ssl/certs/ca-certificates.crt") {
		target, err := filepath.EvalSymlinks(file)
		require.NoError(t, err)
		b.run("copy", base, target, file)
	}
	b.run("config", "--env", "PATH=/GOROOT/bin:/bin", "--env", "GOMODCACHE=/GOMODCACHE", "--env", "GOCACHE=/GOCACHE",
		"--env", "GOTMPDIR=/", "--env", "GOPROXY=off", "--env", "HOME=/root", base)
	b.run("commit", base, "localhost/"+regexp.MustCompile(`golang:\S+`).FindString(read(t, checkout, "Dockerfile")))
	run(t, "go", "mod", "download", "-C", checkout)
	return b
}

func (b builder) run(args ...string) string {
	b.t.Helper()
	return run(b.t, slices.Concat(b.buildah, args)...)
}

type image struct {
	root   string
	Config struct {
		User        string
		Entrypoint  []string
		Healthcheck struct{ Test []string }
	}
	Architecture string
}

func (b builder) build(arch string) image {
	args := []string{"build", "--isolation", "chroot", "--pull-never", "--format", "docker",
		"--platform", "linux/" + arch, "--build-arg", "VERSION=1.2.3", "--tag", "weir:" + arch,
		"--build-arg", "BUILDPLATFORM=linux/" + runtime.GOARCH} // BuildKit sets this itself, but Debian 12's buildah does not
	for _, name := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		args = append(args, "--volume", run(b.t, "go", "env", name)+":/"+name)
	}
	b.run(append(args, checkout)...)
	var inspected struct{ Docker image }
	require.NoError(b.t, json.Unmarshal([]byte(b.run("inspect", "--type", "image", "weir:"+arch)), &inspected))
	inspected.Docker.root = b.run("mount", b.run("from", "--pull-never", "weir:"+arch))
	return inspected.Docker
}

// container returns the command that runs the image as a runtime would: as PID
// 1, as its user, on a read-only root, with a writable volume at /volume.
func (i image) container(t *testing.T, volume string, args ...string) []string {
	for _, dir := range []string{"proc", "volume"} {
		require.NoError(t, os.MkdirAll(filepath.Join(i.root, dir), 0o755))
	}
	require.NoError(t, os.Chmod(volume, 0o777))
	const script = `root=$1 volume=$2 user=$3; shift 3
		mount --bind -o ro "$root" "$root" && mount --bind "$volume" "$root/volume" && mount -t proc proc "$root/proc" &&
		exec chroot --userspec="$user" "$root" "$@"`
	return slices.Concat([]string{"unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, "sh", i.root, volume, i.Config.User},
		i.Config.Entrypoint, args)
}

func TestImage(t *testing.T) {
	b, images := newBuilder(t), map[string]image{}
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		i := b.build(arch)
		images[arch] = i
		assert.Equal(t, arch, i.Architecture)
		assert.Equal(t, "65532:65532", i.Config.User)
		assert.Contains(t, read(t, i.root, "etc/ssl/certs/ca-certificates.crt"), "BEGIN CERTIFICATE")
		assert.Less(t, size(t, i.root), 15_000_000)
		t.Logf("%s: %d bytes", arch, size(t, i.root))

		binary, err := elf.Open(filepath.Join(i.root, "weir"))
		require.NoError(t, err)
		assert.Equal(t, machine, binary.Machine)
		assert.Nil(t, binary.Section(".interp"), "it is not static")
		binary.Close()
	}
	i := images[runtime.GOARCH]

	t.Run("installs itself into a volume", func(t *testing.T) {
		volume := t.TempDir()
		run(t, i.container(t, volume, "install", "/volume")...)
		assert.Equal(t, "weir 1.2.3", run(t, volume+"/weir", "version"))
	})

	t.Run("serves COPY --from", func(t *testing.T) {
		dir := filepath.Dir(write(t, "FROM scratch\nCOPY --from=weir:"+runtime.GOARCH+" /weir /usr/local/bin/weir\n", t.TempDir(), "Dockerfile"))
		b := builder{t, b.buildah}
		b.run("build", "--isolation", "chroot", "--pull-never", "--tag", "app", dir)
		assert.Equal(t, "weir 1.2.3", run(t, b.run("mount", b.run("from", "--pull-never", "app"))+"/usr/local/bin/weir", "version"))
	})

	for _, stop := range []string{"SIGTERM", "weir drain"} {
		t.Run("runs as PID 1 until "+stop, func(t *testing.T) { testPID1(t, i, stop) })
	}
}

func testPID1(t *testing.T, i image, stop string) {
	app, port, admin := weirtest.NewApp(t), freePort(t), freePort(t)
	env := append(os.Environ(), "WEIR_UPSTREAM="+app.Serve(), "WEIR_LISTEN="+loopback(port), "WEIR_ADMIN_LISTEN="+loopback(admin))
	cmd := command(t, i.container(t, t.TempDir())...)
	cmd.Env = env
	unshare := weirtest.Exec(t, cmd)
	weirtest.Await(t, "readiness", func() bool { return get(admin, "/readyz").Status == 200 })
	pid := strings.TrimSpace(read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", unshare.PID)))
	assert.Regexp(t, `(?s)Uid:\s+65532\s.*NSpid:[\s\d]*\s1\n`, read(t, "/proc", pid, "status"))
	assert.ErrorIs(t, os.Mkdir(filepath.Join("/proc", pid, "root/new"), 0o755), syscall.EROFS)

	inside := func(args ...string) error {
		cmd := command(t, append([]string{"nsenter", "--target", pid, "--pid", "--mount", "--root", "--setuid=65532", "--setgid=65532"}, args...)...)
		cmd.Env = env
		return cmd.Run()
	}
	require.Equal(t, "CMD", i.Config.Healthcheck.Test[0])
	health := i.Config.Healthcheck.Test[1:]
	assert.NoError(t, inside(health...))

	answer := make(chan weirtest.Answer, 1)
	go func() { answer <- get(port, "/hold/last") }()
	held := app.Next()
	if stop == "SIGTERM" {
		number, err := strconv.Atoi(pid)
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(number, syscall.SIGTERM))
	} else {
		require.NoError(t, inside("/weir", "drain"))
	}
	weirtest.Await(t, "the health check to fail", func() bool { return inside(health...) != nil })
	held.Release()
	assert.Equal(t, 200, (<-answer).Status)
	assert.Zero(t, unshare.Wait())
}

func size(t *testing.T, root string) (bytes int) {
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			bytes += len(read(t, path))
		}
		return err
	}))
	return bytes
}
