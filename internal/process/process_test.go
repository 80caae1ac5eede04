package process_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/process"
	"github.com/weir/weir/internal/weirtest"
)

var reaper = process.NewReaper()

func TestMain(m *testing.M) {
	go reaper.Run(context.Background())
	weirtest.Main(m)
}

// shell starts a script, in which "$@" is args.
func shell(t *testing.T, script string, args ...string) *process.Group {
	t.Helper()
	group, err := reaper.Start(process.Command{Args: append([]string{"sh", "-c", script, "sh"}, args...), Env: os.Environ()})
	require.NoError(t, err)
	t.Cleanup(func() {
		group.Signal(syscall.SIGKILL)
		await(t, group.Gone())
	})
	return group
}

func await(t *testing.T, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(weirtest.Patience):
		require.FailNow(t, "the group lives on")
	}
}

// reservePort returns an address that a server can listen on, but that the kernel
// gives to nobody who asks for a free port, since a connection to it lingers.
func reservePort(t *testing.T) *net.TCPAddr {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	server, err := listener.Accept()
	require.NoError(t, err)
	server.Close() // first, so that this is the end that lingers
	return listener.Addr().(*net.TCPAddr)
}

// serve has a script start the app, and returns once that answers.
func serve(t *testing.T, script string) (group *process.Group, port, pid int) {
	t.Helper()
	address := reservePort(t)
	group = shell(t, script, weirtest.NewApp(t).On(address.String()).Command()...)
	weirtest.Await(t, "the app to answer", func() bool {
		var err error
		pid, err = strconv.Atoi(weirtest.Fetch("GET", "http://"+address.String(), nil).Body)
		return err == nil
	})
	return group, address.Port, pid
}

func TestEveryExitIsReportedHoweverManyComeAtOnce(t *testing.T) {
	t.Parallel()
	groups := make([]*process.Group, 50)
	for i := range groups {
		groups[i] = shell(t, fmt.Sprint("true & exit ", i))
	}
	for i, group := range groups {
		await(t, group.Gone())
		assert.Equal(t, fmt.Sprint("code ", i), group.Exit())
		assert.True(t, group.Dying())
	}
}

func TestAGroupOutlivesItsLeaderUntilItsLastMemberEnds(t *testing.T) {
	t.Parallel()
	group, _, pid := serve(t, `"$@" & wait`)
	assert.False(t, group.Dying())
	require.NoError(t, syscall.Kill(group.PID, syscall.SIGKILL))
	await(t, group.Exited())
	assert.Equal(t, "SIGKILL", group.Exit())
	select {
	case <-group.Gone():
		require.FailNow(t, "the group is said to be gone while a member runs")
	default:
	}

	group.Signal(syscall.SIGTERM)
	await(t, group.Gone())
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH, "not even a zombie is left")
}

func TestASignalReachesAPausedGroup(t *testing.T) {
	t.Parallel()
	group, _, pid := serve(t, `exec "$@"`)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	group.Signal(syscall.SIGTERM)
	await(t, group.Gone())
	assert.Equal(t, "SIGTERM", group.Exit())
}

func TestAPortIsTheGroupsOnlyIfAMemberListensThere(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	for name, script := range map[string]string{"the leader": `exec "$@"`, "a child": `"$@"; true`, "an orphan": `("$@" &); sleep 60`} {
		group, port, _ := serve(t, script)
		assert.Equal(t, process.Member, group.Holder(port), name)
		assert.Equal(t, process.Stranger, shell(t, "sleep 60").Holder(port), name)
	}
	assert.Equal(t, process.Nobody, shell(t, "sleep 60").Holder(0))
}

func TestADescendantInAGroupOfItsOwnStillCounts(t *testing.T) {
	t.Parallel()
	weirtest.Require(t, "setsid")
	group, port, pid := serve(t, `setsid "$@"; true`)
	defer syscall.Kill(pid, syscall.SIGKILL) //nolint:errcheck // it is known to run
	assert.Equal(t, process.Member, group.Holder(port))
}

// It runs alone, since the app's share of its program changes as other copies come and go.
func TestTheCensusFollowsAGroupsMemory(t *testing.T) {
	weirtest.RequireLinux(t)
	const mib = 1 << 20
	group, port, pid := serve(t, `"$@"; true`)
	var census process.Census
	before := census.Take().Memory[group.PID]
	require.NoError(t, weirtest.Fetch("GET", fmt.Sprintf("http://127.0.0.1:%d/grow/100", port), nil).Err)
	after := census.Take().Memory[group.PID]
	assert.InDelta(t, 100*mib, after-before, 15*mib, "the child's growth counts")

	// The app shares its program with this test, so it is charged for only part.
	statm, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "statm"))
	require.NoError(t, err)
	pages, err := strconv.Atoi(strings.Fields(string(statm))[1])
	require.NoError(t, err)
	assert.Less(t, after, uint64(pages*os.Getpagesize()))
}
