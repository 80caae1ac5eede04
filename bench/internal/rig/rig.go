// Package rig is what the benchmarks share: it builds weir, runs programs on
// loopback, measures them and prints tables.
package rig

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// Main runs a benchmark with a scratch folder, and a context that ends on an
// interrupt. If run fails, Main prints the error and exits with status 1.
func Main(run func(ctx context.Context, dir string) error) {
	if err := withScratch(run); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func withScratch(run func(ctx context.Context, dir string) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return run(ctx, dir)
}

// BuildWeir builds this checkout's weir into dir, and returns its path.
func BuildWeir(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "weir")
	return binary, Build(ctx, ".", binary)
}

// Build builds the program in a folder of the checkout, static as a release is.
// The working directory must be inside the bench module.
func Build(ctx context.Context, folder, binary string) error {
	gomod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("finding the bench module: %w", err)
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, ".")
	build.Dir = filepath.Join(strings.TrimSpace(string(gomod)), "../..", folder)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", filepath.Base(binary), err, out)
	}
	return nil
}

// FreeAddrs returns n distinct loopback addresses on which nothing listens.
func FreeAddrs(n int) ([]string, error) {
	addrs := make([]string, n)
	for i := range addrs {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // only at the end, so that no port is picked twice
		addrs[i] = l.Addr().String()
	}
	return addrs, nil
}
