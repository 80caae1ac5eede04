package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const schema = "CREATE TABLE accounts AS SELECT generate_series(0, 19) AS id, 0 AS balance; ALTER TABLE accounts ADD PRIMARY KEY (id);\n"

// startPostgres starts a database of its own on loopback, and returns its port.
func (c *cell) startPostgres() (string, error) {
	bin, err := exec.CommandContext(c.ctx, "pg_config", "--bindir").Output()
	if err != nil {
		return "", fmt.Errorf("finding PostgreSQL: %w", err)
	}
	data, err := os.MkdirTemp("", "weir-postgres-")
	if err != nil {
		return "", err
	}
	c.cleanUp = func() { os.RemoveAll(data) }
	var asUser []string
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		const nobody = 65534
		asUser = []string{"setpriv", "--reuid", fmt.Sprint(nobody), "--regid", fmt.Sprint(nobody), "--clear-groups"}
		if err := os.Chown(data, nobody, nobody); err != nil {
			return "", err
		}
	}
	program := func(name string, args ...string) []string {
		return slices.Concat(asUser, []string{filepath.Join(strings.TrimSpace(string(bin)), name)}, args)
	}
	for _, args := range [][]string{
		program("initdb", "-D", data, "--username", "bench", "--auth", "trust", "--no-sync"),
		program("postgres", "--single", "-D", data, "-c", "exit_on_error=on", "postgres"),
	} {
		step := exec.CommandContext(c.ctx, args[0], args[1:]...)
		step.Dir, step.Stdin = data, strings.NewReader(schema)
		if out, err := step.CombinedOutput(); err != nil {
			return "", fmt.Errorf("preparing PostgreSQL: %w\n%s", err, out)
		}
	}
	var port string
	_, err = c.listen(c.appCPU, func(addr string) []string {
		_, port, _ = net.SplitHostPort(addr)
		return program("postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off", "-c", "log_min_messages=fatal")
	})
	return port, err
}
