package service

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"

	"github.com/weir/weir/internal/config"
)

// listen opens the address that a setting gave. Its error says what to do.
func listen(address config.Address, setting string) (net.Listener, error) {
	if address.Network == "unix" {
		removeStaleSocket(address.Address)
	}
	listener, err := net.Listen(address.Network, address.Address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop what holds it, or choose another address with %s", address, setting)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with %s", err, setting)
	}
	return listener, nil
}

// removeStaleSocket removes the file that a killed weir leaves behind, but no
// socket that is in use and nothing that is not a socket.
func removeStaleSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(path)
	}
}

// bound returns a listener's address, with the port that the system chose.
func bound(listener net.Listener) config.Address {
	return config.Address{Network: listener.Addr().Network(), Address: listener.Addr().String()}
}
