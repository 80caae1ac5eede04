package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"
)

// A load sends a turn's traffic for its length. It runs on the benchmark's own core.
type load func(context.Context, turn) (report, error)

const usualConnections = 64

//go:embed wrk.lua
var script string

func wrk(ctx context.Context, t turn) (r report, _ error) {
	args := []string{
		"--threads=1", fmt.Sprint("--connections=", cmp.Or(t.Connections, usualConnections)), fmt.Sprint("--duration=", t.seconds),
		"--timeout=" + patience.String(), "--script=" + filepath.Join(t.bench.dir, "wrk.lua"),
	}
	for _, header := range t.headers() {
		args = append(args, "--header", header)
	}
	args = append(args, t.url()+t.target, strconv.Itoa(t.upload), strconv.Itoa(t.tenants), strconv.Itoa(t.Routes))
	out, err := exec.CommandContext(ctx, "wrk", args...).CombinedOutput()
	if err == nil {
		_, line, _ := strings.Cut(string(out), "report:")
		err = json.Unmarshal([]byte(line), &r)
	}
	if err != nil {
		return r, fmt.Errorf("wrk: %w\n%s", err, out)
	}
	return r, t.audit(r)
}

func h2load(ctx context.Context, t turn) (report, error) {
	args := []string{"--clients=8", "--max-concurrent-streams=8", fmt.Sprint("--duration=", t.seconds), t.url() + t.target}
	for _, header := range t.headers() {
		args = append(args, "--header", header)
	}
	out, err := exec.CommandContext(ctx, "h2load", args...).CombinedOutput()
	if err != nil {
		return report{}, fmt.Errorf("h2load: %w\n%s", err, out)
	}
	number := func(pattern string) (n int) {
		if found := regexp.MustCompile(pattern).FindSubmatch(out); found != nil {
			n, _ = strconv.Atoi(string(found[1]))
		}
		return n
	}
	r := report{Requests: number(`(\d+) done`), Bytes: number(`\((\d+)\) data`), Microseconds: t.seconds * 1e6, SocketErrors: number(`(\d+) errored`)}
	r.ErrorStatuses = r.Requests - number(`(\d+) succeeded`)
	return r, t.audit(r)
}

// echoes has each WebSocket send a message of 128 bytes whenever the last has come back.
func echoes(ctx context.Context, t turn) (report, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, t.length()+patience)
	defer cancel()
	var group errgroup.Group
	var total atomic.Int64
	for i := range usualConnections {
		group.Go(func() error {
			conn, _, err := websocket.Dial(ctx, t.url()+"/echo", nil) //nolint:bodyclose // the connection owns the body
			if err != nil {
				return err
			}
			defer conn.CloseNow() //nolint:errcheck // nothing is left to send
			for message := fmt.Appendf(nil, "%0128d", i); time.Since(began) < t.length(); total.Add(1) {
				if err := conn.Write(ctx, websocket.MessageText, message); err != nil {
					return err
				}
				if _, echo, err := conn.Read(ctx); err != nil || string(echo) != string(message) {
					return cmp.Or(err, fmt.Errorf("wrong echo: %.80q", echo))
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return report{Requests: int(total.Load()), Microseconds: int(time.Since(began).Microseconds())}, err
}
