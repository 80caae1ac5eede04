package service

import (
	"math"
	"syscall"

	"github.com/weir/weir/internal/container"
)

const (
	// mostReserved descriptors, or a quarter of a small limit, are left for the
	// admin port, probes, spawning, and the connections that are being refused.
	mostReserved = 2048
	// connectionMemory is about what a busy connection takes.
	connectionMemory = 64 << 10
	// fewestByMemory keeps weir of use if memory happens to be short as it starts.
	fewestByMemory = 256
)

// maxConnections works out the default of WEIR_MAX_CONNECTIONS.
func maxConnections() (int, error) {
	var descriptors syscall.Rlimit // which Go has raised as far as it may
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		return 0, err
	}
	spare, known := container.Find("/").Spare()
	if !known {
		spare = math.MaxInt64
	}
	return connectionsWithin(int64(min(descriptors.Cur, math.MaxInt32)), spare), nil
}

func connectionsWithin(descriptors, memory int64) int {
	// Each client's connection may have one to a worker.
	byDescriptors := (descriptors - min(descriptors/4, mostReserved)) / 2
	return int(min(byDescriptors, max(memory/connectionMemory, fewestByMemory)))
}
