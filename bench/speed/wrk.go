package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed wrk.lua
var script []byte

// A report is what wrk.lua prints.
type report struct {
	Requests, Bytes, Microseconds int
	SocketErrors                  int
	ErrorStatuses                 int // answers with a status of 400 or more
}

func wrk(ctx context.Context, path path, proxy site, seconds int) (r report, _ error) {
	file := filepath.Join(proxy.Dir, "wrk.lua")
	if err := os.WriteFile(file, script, 0o600); err != nil {
		return r, err
	}
	args := []string{"--cpu-list", loadCore, "wrk", "--threads", "1", "--connections", "64",
		"--duration", strconv.Itoa(seconds), "--timeout", patience.String(), "--script", file}
	for _, header := range path.headers() {
		args = append(args, "--header", header)
	}
	args = append(args, "http://"+proxy.Listen+path.target, strconv.Itoa(path.upload))
	out, err := exec.CommandContext(ctx, "taskset", args...).CombinedOutput()
	if err == nil {
		_, line, _ := strings.Cut(string(out), "report:")
		err = json.Unmarshal([]byte(line), &r)
	}
	if err != nil {
		return r, fmt.Errorf("wrk: %w\n%s", err, out)
	}
	return r, nil
}

// check finds wrong answers by their totals. Reading each one would slow the
// load, and so change what is measured.
func (r report) check(path path) error {
	wrong := r.ErrorStatuses
	if path.refused {
		wrong = r.Requests - r.ErrorStatuses
	}
	switch {
	case r.SocketErrors > 0:
		return fmt.Errorf("%d socket errors in %d requests", r.SocketErrors, r.Requests)
	case r.Requests == 0:
		return fmt.Errorf("no answer in %d µs", r.Microseconds)
	case wrong > 0:
		return fmt.Errorf("%d of %d answers had the wrong status", wrong, r.Requests)
	case r.Bytes < r.Requests*len(path.answer):
		return fmt.Errorf("%d bytes are too few for %d answers", r.Bytes, r.Requests)
	}
	return nil
}
