package worker

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func TestACommandThatCannotStartSaysWhatToDo(t *testing.T) {
	t.Parallel()
	script := func(text string, mode os.FileMode) string {
		// A child forked meanwhile would hold the file open for writing, which bars running it.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		path := filepath.Join(t.TempDir(), "app")
		require.NoError(t, os.WriteFile(path, []byte(text), mode))
		return path
	}
	for want, command := range map[string][]string{
		`cannot run "no-such-app": it is not on PATH: install it`: {"no-such-app"},
		"check the path":                      {"./no-such-app"},
		"separate words":                      {"node server.js"},
		"put env before it":                   {"DEBUG=1", "node"},
		"chmod +x":                            {script("#!/bin/sh\n", 0o644)},
		"needs a #! line":                     {script("echo\n", 0o755)},
		"CRLF":                                {script("#!/bin/sh\r\n", 0o755)},
		"exited with code 3 before it was":    {"sh", "-c", "exit 3"},
		"exited with code 0 before it was":    {"sh", "-c", "sleep 60 &"},
		"exited with SIGKILL before it was":   {"sh", "-c", "kill -9 $$"},
		"gets from $PORT, {port} or {socket}": {"sleep", "60"},
	} {
		opts := Options{Command: command, Reaper: reaper, MinWorkers: 2, StopTimeout: time.Minute}
		if command[0] == "sleep" {
			opts.StartTimeout = time.Second
		}
		p := NewPool(opts, slog.New(slog.DiscardHandler))
		err := FindProgram(command)
		if err == nil {
			err = p.Run(t.Context())
		}
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "\n")
		assert.False(t, p.Ready())
		assert.Empty(t, p.Snapshot().Workers)
	}
}

func TestAWorkerThatIsTooBusyToAcceptIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	p := startPool(t, Options{Command: weirtest.NewApp(t).On("{socket}").Command(), MinWorkers: 1})
	lease := p.lease()
	lease.Value.Unreachable(os.ErrDeadlineExceeded)
	assert.True(t, p.Ready())
	assert.True(t, lease.Value.Survived())
	lease.Release()

	again := p.lease()
	defer again.Release()
	assert.Same(t, lease.Value, again.Value)
	assert.Empty(t, p.Snapshot().Exits)
}

func TestADeadWorkerHasNotSurvivedAndGetsNoMoreRequests(t *testing.T) {
	t.Parallel()
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 1, Concurrency: 1})
	var last *Worker
	for range 5 {
		lease := p.lease()
		require.NotSame(t, last, lease.Value)
		last = lease.Value
		require.Error(t, weirtest.Fetch("GET", "http://"+last.at.Address+"/exit/1", nil).Err)
		assert.False(t, last.Survived())
		lease.Release()
	}
}

func TestAWorkerThatOnlyAcceptsHasNotSurvivedButOneThatKeepsAProbeWaitingHas(t *testing.T) {
	t.Parallel()
	weirtest.RequireLinux(t)
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 1})
	lease := p.lease()
	defer lease.Release()
	w := lease.Value

	weirtest.Pause(t, w.group.PID)
	assert.True(t, w.Survived())
	require.NoError(t, syscall.Kill(w.group.PID, syscall.SIGCONT))

	p.get(w, "/hangup")
	assert.False(t, w.Survived())
}

func TestRequestsThatNeverEndAreCutOnlyIfTheirWorkerIsInTheWay(t *testing.T) {
	t.Parallel()
	app := weirtest.NewApp(t).Command()
	opts := Options{Command: app, MinWorkers: 1, DrainTimeout: time.Millisecond}

	p := startPool(t, opts)
	endless := p.lease()
	defer endless.Release()
	require.NoError(t, p.Reload(t.Context()))
	require.NoError(t, p.Reload(t.Context()))
	p.get(endless.Value, "/")
	endless.Value.Hung()
	p.await("the hung worker to go", func(s Snapshot) bool { return s.Exits[Hung] == 1 })

	opts.Command = slices.Concat([]string{"env", "GPU={index}"}, app)
	p = startPool(t, opts)
	endless = p.lease()
	defer endless.Release()
	require.NoError(t, p.Reload(t.Context()))
	assert.False(t, weirtest.Alive(endless.Value.group.PID))
}

func TestReloadsThatOverlapAllSucceedAndLeaveNoOldWorker(t *testing.T) {
	t.Parallel()
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MinWorkers: 3, MaxWorkers: 3})
	p.awaitOnly(3)
	first := make(chan error)
	go func() { first <- p.Reload(t.Context()) }()
	weirtest.Await(t, "the first to begin", func() bool { return p.said("replacing a worker") > 0 })

	began := time.Now()
	require.NoError(t, p.Reload(t.Context()))
	require.NoError(t, <-first)
	p.awaitOnly(3)
	p.do(func() {
		for _, w := range p.workers {
			assert.True(t, w.born.After(began))
		}
	})
}

func TestRecyclingKeepsNoIdlePoolAwake(t *testing.T) {
	t.Parallel()
	p := startPool(t, Options{Command: weirtest.NewApp(t).Command(), MaxAge: 200 * time.Millisecond, IdleTimeout: time.Second})
	p.lease().Release()
	p.await("sleep", func(s Snapshot) bool { return len(s.Workers) == 0 && s.Target == 0 })
	assert.True(t, p.Ready())
	require.NoError(t, p.Reload(t.Context()))
}
