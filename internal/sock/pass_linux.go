package sock

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	pipeSize = 512 << 10
	// passBatch is the least that is worth waking for, as that is half of the cost.
	passBatch = 256 << 10
	// maxPipes bounds their descriptors and memory. With all in use, bodies are copied.
	maxPipes = 64
	// passPatience is the longest that Pass waits for either side. Whatever is
	// slower is for the caller to time.
	passPatience = 20 * time.Millisecond
)

type pipe struct{ read, write int }

// pipes are shared by the whole process, as its descriptors are.
var pipes struct {
	sync.Mutex
	spare  []pipe
	made   int
	expiry *time.Timer
}

// Pass moves up to n bytes that from has not yet buffered to to, inside the kernel,
// for as long as both keep up. It reports no failure or wake-up: the next read or
// write will. Stuck is the end of what was moved, if to would not take it.
func Pass(to, from *Conn, n int64) (moved int64, stuck []byte) {
	p, ok := takePipe()
	if !ok {
		return 0, nil
	}
	defer p.giveBack()
	defer from.in.notify(ready) // it may have left some
	batching := false
	defer func() { from.batch(&batching, false) }()
	for moved < n {
		from.batch(&batching, n-moved >= passBatch)
		held := from.splice(&from.in, from.fd, p.write, min(n-moved, pipeSize))
		if held == 0 {
			break
		}
		for moved += held; held > 0; {
			sent := to.splice(&to.out, p.read, to.fd, held)
			if sent == 0 {
				stuck = make([]byte, held)
				_, _ = unix.Read(p.read, stuck) // a pipe gives all that it has
				return moved, stuck
			}
			held -= sent
		}
	}
	return moved, nil
}

// batch has the kernel announce data only once there is much, or again as soon as there is any.
func (c *Conn) batch(is *bool, wanted bool) {
	if *is != wanted {
		least := 1
		if *is = wanted; wanted {
			least = passBatch
		}
		_ = unix.SetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, least) // fails only for a bad descriptor
	}
}

// splice moves up to n bytes through the side s of c, or none if it cannot soon.
func (c *Conn) splice(s *side, from, to int, n int64) int64 {
	for s.state.Load()&woken == 0 {
		moved, err := unix.Splice(from, nil, to, nil, int(n), unix.SPLICE_F_NONBLOCK)
		if !errors.Is(err, unix.EAGAIN) {
			return max(moved, 0)
		}
		if err := c.await(s, time.Now().Add(passPatience), nil); errors.Is(err, ErrWoken) {
			s.notify(woken)
		} else if err != nil {
			break
		}
	}
	return 0
}

func takePipe() (pipe, bool) {
	pipes.Lock()
	defer pipes.Unlock()
	if last := len(pipes.spare) - 1; last >= 0 {
		p := pipes.spare[last]
		pipes.spare = pipes.spare[:last]
		return p, true
	}
	var ends [2]int
	if pipes.made == maxPipes || unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return pipe{}, false
	}
	pipes.made++
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeSize) // a smaller one only takes more calls
	return pipe{ends[0], ends[1]}, true
}

// giveBack takes an empty pipe. Spare ones are closed once none has been used for a while.
func (p pipe) giveBack() {
	pipes.Lock()
	defer pipes.Unlock()
	pipes.spare = append(pipes.spare, p)
	if pipes.expiry == nil {
		pipes.expiry = time.AfterFunc(time.Second, closeSparePipes)
	} else {
		pipes.expiry.Reset(time.Second)
	}
}

func closeSparePipes() {
	pipes.Lock()
	defer pipes.Unlock()
	for _, p := range pipes.spare {
		closeSocket(p.read)
		closeSocket(p.write)
	}
	pipes.made, pipes.spare = pipes.made-len(pipes.spare), nil
}
