package proxy

import (
	"github.com/weir/weir/internal/http1"
	"github.com/weir/weir/internal/sock"
	"github.com/weir/weir/internal/worker"
)

// worthPassing is the least for which a pipe is cheaper than copying.
const worthPassing = sock.BufferSize

func (r *relay) passUp(to worker.Conn) (int64, []byte) {
	near, far, plain := r.plainSockets(to)
	if !plain || r.x.request.Length < 0 {
		return 0, nil
	}
	return pass(far, near, &r.body)
}

func (r *relay) passDown(from worker.Conn, body *http1.Body) {
	// What gets stuck in the pipe goes to the outbox, so the budget must have room.
	if near, far, plain := r.plainSockets(from); plain && r.length > 0 && r.outbox.empty() && !r.x.server.budget.spent() {
		if _, stuck := pass(near, far, body); len(stuck) > 0 {
			r.queue(stuck)
		}
	}
}

func (r *relay) plainSockets(conn worker.Conn) (near, far *sock.Conn, ok bool) {
	near, _ = r.conn.sock.(*sock.Conn)
	far, _ = conn.(*sock.Conn)
	return near, far, near != nil && far != nil
}

// pass leaves the last byte to the ordinary path, which knows what a body's end brings.
func pass(to, from *sock.Conn, body *http1.Body) (moved int64, stuck []byte) {
	if body.Left() > worthPassing && from.Buffered() == 0 {
		moved, stuck = sock.Pass(to, from, body.Left()-1)
		body.Skip(moved)
	}
	return moved, stuck
}
