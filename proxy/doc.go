// Package proxy carries a request from a client, through a pool's limiter, to a
// worker and back.
//
// One goroutine takes a request the whole way. Its fate is decided in
// exchange.go, for every protocol: find a route, read a small body, wait for a slot, make a
// trip to a worker (trip.go), and perhaps try again or refuse. The client's
// protocol is an adapter behind the client interface; the http1_*.go and
// http2_*.go files have one each.
//
// Helper goroutines start only for what a quick request never needs: to send a
// long body while the answer is read (upload.go), and to feed a slow client
// (outbox.go). They, timers, aborts and a client's departure all reach the
// request through one method, stop.
package proxy
