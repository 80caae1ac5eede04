package main

import (
	"crypto/x509"
	"embed"
	"fmt"
	"net"
	"strings"
	"text/template"
)

//go:embed configs
var configs embed.FS

// A site is where and how a server runs. It is what the templates are told.
type site struct {
	setup
	Program, Dir, Listen string
	// Backend and Socket are the backend's two addresses.
	Backend, Socket string

	roots *x509.CertPool
}

func (s site) url() string {
	if s.TLS {
		return "https://" + s.Listen
	}
	return "http://" + s.Listen
}

// Spread returns addr, or for many workers as many loopback addresses with its port.
func (s site) Spread(addr string) []string {
	_, port, _ := net.SplitHostPort(addr)
	addrs := []string{addr}
	for i := 1; i < s.Workers; i++ {
		addrs = append(addrs, fmt.Sprintf("127.1.%d.%d:%s", i/250, i%250+1, port))
	}
	return addrs
}

// Keep is a number of idle backend connections at which none is ever closed.
func (s site) Keep() int { return max(256, s.Connections, 2*s.Workers) }

// Room is a limit on clients that is not reached.
func (s site) Room() int { return s.Keep() + 200 }

// Descriptors is one on the connections of both sides.
func (s site) Descriptors() int { return 2 * s.Room() }

func (s site) render(text string) (string, error) {
	t, err := template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(configs, "configs/*.tmpl")
	if err == nil {
		t, err = t.Parse(text)
	}
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, s)
	return out.String(), err
}
