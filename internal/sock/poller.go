package sock

import "sync"

// A poller passes the kernel's news of sockets to their Conns. The runtime has one
// too, but it forgets what it heard before each read, does not tell a hang-up from
// data, and can wake only a goroutine that is waiting.
type poller struct {
	queue int // an epoll or kqueue descriptor

	mu     sync.Mutex
	conns  []*Conn // by descriptor
	serial uint32
}

// An event is the news of one socket.
type event struct {
	// key is a descriptor below a serial number, which tells it from an earlier
	// socket that had the same one.
	key                uint64
	readable, writable bool
	presence           Presence
}

// thePoller runs, like the runtime's, for the life of the process. It is made at
// the first call of New or Listen, so that it cannot be short of a descriptor later.
var thePoller = sync.OnceValues(func() (*poller, error) {
	p := new(poller)
	return p, p.start()
})

// register has the poller watch c. What is already so will come as news.
func (c *Conn) register() error {
	p, _ := thePoller() // if that failed, there is no c
	p.mu.Lock()
	if c.key.Load() != 0 { // by its other side
		p.mu.Unlock()
		return nil
	}
	if c.fd >= len(p.conns) {
		p.conns = append(p.conns, make([]*Conn, c.fd+1-len(p.conns))...)
	}
	p.serial++
	key := uint64(p.serial)<<32 | uint64(c.fd)
	p.conns[c.fd] = c
	c.key.Store(key)
	p.mu.Unlock()
	return p.add(c.fd, key)
}

// unregister comes before closing the socket, which takes it from the kernel's queue.
func (c *Conn) unregister() {
	if c.key.Load() != 0 {
		p, _ := thePoller()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.conns[c.fd] = nil
	}
}

// deliver needs the poller locked.
func (p *poller) deliver(e event) {
	c := p.conns[uint32(e.key)]
	if c == nil || c.key.Load() != e.key {
		return
	}
	if e.presence != Present {
		c.departed(e.presence)
	}
	if e.writable || e.presence == Gone {
		c.out.notify(ready)
	}
	if e.readable || e.presence != Present {
		c.in.notify(ready)
	}
}
