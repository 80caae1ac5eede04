package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/service"
	"github.com/weir/weir/internal/status"
)

// The subcommands in this file speak to a running weir, which they find by WEIR_ADMIN_LISTEN.

const adminTimeout = 5 * time.Second

func (p Program) health([]string) error {
	body, err := p.get("/readyz")
	if err != nil {
		return err
	}
	_, err = p.Stdout.Write(body)
	return err
}

func (p Program) status(args []string) error {
	asJSON := len(args) == 1 && (args[0] == "--json" || args[0] == "-json")
	if len(args) > 0 && !asJSON {
		return usagef("`weir status` takes only --json")
	}
	s, err := p.getStatus()
	if err != nil {
		return err
	}
	if !asJSON {
		return s.WriteText(p.Stdout)
	}
	encoder := json.NewEncoder(p.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}

// drain uses a signal, since whoever can reach a port must not be able to stop
// weir. It does not wait: as a container's hook it would be killed when weir exits.
func (p Program) drain([]string) error {
	s, err := p.getStatus()
	if err != nil {
		return err
	}
	// The containers of a pod share ports but not process ids.
	if !runsThisProgram(s.PID) {
		return fmt.Errorf("the weir that answers is process %d, which here is not this program: "+
			"run `weir drain` in weir's own container, as its user", s.PID)
	}
	if err := syscall.Kill(s.PID, service.DrainSignal); err != nil {
		return fmt.Errorf("cannot signal process %d: %w", s.PID, err)
	}
	_, err = fmt.Fprintln(p.Stdout, "draining")
	return err
}

func runsThisProgram(pid int) bool {
	self, selfErr := os.Stat("/proc/self/exe")
	other, otherErr := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	return selfErr == nil && otherErr == nil && os.SameFile(self, other) && pid != os.Getpid()
}

func (p Program) getStatus() (s status.Status, err error) {
	body, err := p.get("/status")
	if err == nil && (json.Unmarshal(body, &s) != nil || len(s.Pools) == 0) {
		err = errors.New("what answers at WEIR_ADMIN_LISTEN is not weir's admin port")
	}
	return s, err
}

func (p Program) get(path string) ([]byte, error) {
	admin, err := config.AdminAddress(p.Env)
	if err != nil {
		return nil, UsageError{err}
	}
	// Dialling an address with no host, or with 0.0.0.0, reaches this machine.
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, admin.Network, admin.Address)
	}
	client := http.Client{Timeout: adminTimeout, Transport: &http.Transport{DialContext: dial}}
	response, err := client.Get("http://localhost" + path)
	if err != nil {
		return nil, fmt.Errorf("no weir answers at %s (%w): if it runs elsewhere, set WEIR_ADMIN_LISTEN", admin, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s at %s answered %d %.80q", path, admin, response.StatusCode, strings.TrimSpace(string(body)))
	}
	return body, err
}
