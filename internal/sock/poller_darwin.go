package sock

import "golang.org/x/sys/unix"

func (p *poller) start() (err error) {
	if p.queue, err = unix.Kqueue(); err == nil {
		go p.run()
	}
	return err
}

func (p *poller) run() {
	events := make([]unix.Kevent_t, 128)
	for {
		n, _ := unix.Kevent(p.queue, nil, events, nil) // it fails only when interrupted
		p.mu.Lock()
		for _, e := range events[:max(n, 0)] {
			// kqueue has no room for a serial number, so ask the socket that has the descriptor now.
			if c := p.conns[e.Ident]; c != nil {
				p.deliver(event{c.key.Load(), e.Filter == unix.EVFILT_READ, e.Filter == unix.EVFILT_WRITE, c.Presence()})
			}
		}
		p.mu.Unlock()
	}
}

func (p *poller) add(fd int, _ uint64) error {
	var changes [2]unix.Kevent_t
	unix.SetKevent(&changes[0], fd, unix.EVFILT_READ, unix.EV_ADD|unix.EV_CLEAR)
	unix.SetKevent(&changes[1], fd, unix.EVFILT_WRITE, unix.EV_ADD|unix.EV_CLEAR)
	_, err := unix.Kevent(p.queue, changes[:], nil, nil)
	return err
}
