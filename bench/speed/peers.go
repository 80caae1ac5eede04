package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/bench/internal/rig"
)

// A peer is a server, and how to run it.
type peer struct {
	name, title string
	// command is a template of the command line, split at spaces. It runs in a
	// folder that has the files of configs/NAME, which are templates too.
	command string
	// build makes the command's program, unless that is on PATH.
	build func(ctx context.Context, dir string) (string, error)
}

func (p peer) String() string { return p.name }

const nginxCommand = "nginx -e stderr -p . -c nginx.conf"

func allPeers() []peer {
	return []peer{
		{name: "weir", title: "weir", build: rig.BuildWeir, command: `env {{template "weir.tmpl" .}} {{.Program}}`},
		{name: "haproxy", title: "HAProxy", command: "haproxy -db -f haproxy.cfg"},
		{name: "nginx", title: "nginx", command: nginxCommand},
		{name: "reverseproxy", title: "ReverseProxy", build: buildReverseProxy, command: "{{.Program}} {{.Listen}} {{.Backend}}"},
		{name: "traefik", title: "Traefik", command: "traefik --configFile=traefik.yml"},
		{name: "caddy", title: "Caddy", command: "env XDG_CONFIG_HOME=. XDG_DATA_HOME=. caddy run --config Caddyfile"},
	}
}

func buildReverseProxy(ctx context.Context, dir string) (string, error) {
	program := filepath.Join(dir, "reverseproxy")
	return program, rig.Build(ctx, "bench/speed/reverseproxy", program)
}

// A server is a peer that is running.
type server struct {
	*rig.Process
	site
}

// explain adds the start of the server's output to err.
func (s *server) explain(err error) error { return fmt.Errorf("%w\n%.1000s", err, s.Output()) }

// start runs the peer on a free port, pinned to core, in a new folder under s.Dir.
func (p peer) start(ctx context.Context, s site, core string) (*server, error) {
	addrs, err := rig.FreeAddrs(1)
	if err != nil {
		return nil, err
	}
	s.Listen = addrs[0]
	if s.Dir, err = os.MkdirTemp(s.Dir, p.name); err != nil {
		return nil, err
	}
	if err := p.configure(s); err != nil {
		return nil, err
	}
	command, err := s.render(p.command)
	if err != nil {
		return nil, err
	}
	process, err := rig.Start(ctx, rig.Command{Args: strings.Fields(command), Dir: s.Dir, CPUs: core, Addr: s.Listen})
	if err != nil {
		return nil, err
	}
	return &server{process, s}, nil
}

func (p peer) configure(s site) error {
	files, _ := configs.ReadDir("configs/" + p.name) // some peers have none
	for _, file := range files {
		text, err := configs.ReadFile("configs/" + p.name + "/" + file.Name())
		if err != nil {
			return err
		}
		config, err := s.render(string(text))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(s.Dir, file.Name()), []byte(config), 0o600); err != nil {
			return err
		}
	}
	return nil
}
