package worker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/weir/weir/internal/pause"
	"github.com/weir/weir/internal/process"
)

const (
	// answerTimeout bounds one probe; another follows.
	answerTimeout = 30 * time.Second
	// bodyTimeout bounds reading a probe's answer, which only spares the app a reset.
	bodyTimeout = 100 * time.Millisecond
	// The pause between probes is the least for one spawned worker that has yet
	// to listen, since a request may be waiting and a refused dial costs little.
	minProbePause, maxProbePause = 4 * time.Millisecond, 250 * time.Millisecond
	// slowStart is when the log says what a starting worker is waited for.
	slowStart = 10 * time.Second
	// steadyAfter is how long a worker that has no port must run to count as started.
	steadyAfter = time.Second
	// deafAfter is how long a spawned worker may refuse connections and stay.
	deafAfter = time.Second
	// idleCheck is how often an addressed worker without requests is dialled.
	idleCheck = 2 * time.Second
	// deathThroes is how long a server whose connection has broken may still serve
	// others although it is going down.
	deathThroes = 20 * time.Millisecond
	// pulseTimeout is how long a worker must leave a probe waiting to count as busy, and so alive.
	pulseTimeout = time.Second
)

var (
	errPortTaken = errors.New("a process that is not part of the worker holds its port: the command must listen there itself")
	errDying     = errors.New("its process is ending")
)

// awaitStart probes a new worker until it is ready. An addressed one is waited
// for without end.
func (w *Worker) awaitStart(ctx context.Context) error {
	opts := &w.pool.opts
	if opts.Kind == Background {
		pause.For(ctx, steadyAfter)
		return ctx.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.group != nil && opts.StartTimeout > 0 {
		// Under a deadline, a dial could fail for it before ctx shows it.
		defer time.AfterFunc(opts.StartTimeout, cancel).Stop()
	}
	warned, backoff := false, minProbePause
	var last error
	for {
		// A spawned server may accept before its app has loaded, so it has to answer.
		err := w.probe(ctx, w.group != nil || opts.ReadyPath != "")
		if err == nil || errors.Is(err, errPortTaken) {
			return err
		}
		if last == nil || ctx.Err() == nil { // else the probe was only cut short
			last = w.explain(err)
		}
		_, distrusted := errors.AsType[*tls.CertificateVerificationError](err) // which waiting will not mend
		if !warned && ctx.Err() == nil && (distrusted || time.Since(w.born) > slowStart) {
			warned = true
			w.log.Warn("worker is not ready yet", "error", last)
		}
		wait := minProbePause * time.Duration(max(1, w.pool.view.Load().starting))
		if w.group == nil || !refused(err) { // the app may be logging each probe
			wait, backoff = backoff, min(2*backoff, maxProbePause)
		}
		if !pause.For(ctx, min(wait, maxProbePause)) {
			return fmt.Errorf("it was not ready within %s (WEIR_START_TIMEOUT): %w", opts.StartTimeout, last)
		}
	}
}

// explain names the usual cause of a spawned worker's refusing connections.
func (w *Worker) explain(err error) error {
	if w.group != nil && refused(err) {
		return fmt.Errorf("nothing listens on %s, which the command gets from $PORT, {port} or {socket}", w.at)
	}
	return err
}

// awaitReturn probes a worker that is down until it is back. It fails if a
// spawned one has stopped listening, but never for one that is merely too busy
// to accept.
func (w *Worker) awaitReturn(ctx context.Context) error {
	down := time.Now()
	for wait := minProbePause; pause.For(ctx, wait); wait = min(2*wait, maxProbePause) {
		w.conns.closeIdle()
		err := w.probe(ctx, w.group == nil && w.pool.opts.ReadyPath != "")
		lost := refused(err) || errors.Is(err, errPortTaken)
		if err == nil || w.group != nil && lost && time.Since(down) > deafAfter {
			return err
		}
	}
	return ctx.Err()
}

// awaitOutage returns when an addressed worker without requests cannot be
// reached, so that readiness is right before a request finds out.
func (w *Worker) awaitOutage(ctx context.Context) error {
	for pause.For(ctx, idleCheck) {
		if w.resource.Stats().Unused >= idleCheck {
			w.conns.closeIdle()
			if err := w.knock(ctx); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// pulse fails if the worker is dead or dying. A spawned one is asked for an answer:
// a process that is ending closes its sockets one by one, and on a busy machine
// its listener may go on accepting long after a connection has broken.
func (w *Worker) pulse() error {
	if w.group != nil && w.group.Dying() {
		return errDying
	}
	time.Sleep(deathThroes)
	if w.group == nil {
		return w.knock(context.Background())
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(pulseTimeout, cancel).Stop()
	w.conns.closeIdle()
	if err := w.probe(ctx, true); ctx.Err() == nil {
		return err
	}
	return nil
}

// knock is a probe that only connects.
func (w *Worker) knock(ctx context.Context) error { return w.probe(ctx, false) }

// probe connects to the worker, makes sure that it is no stranger, and if ask is
// set waits for an answer to a request.
func (w *Worker) probe(ctx context.Context, ask bool) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := w.conns.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if w.group != nil && w.at.Network == "tcp" && w.group.Holder(w.port) == process.Stranger {
		return errPortTaken
	}
	if w.conns.tls != nil {
		secure := tls.Client(conn, w.conns.tls)
		conn, err = secure, secure.HandshakeContext(ctx)
	}
	if !ask || err != nil {
		return err
	}
	return w.ask(ctx, conn)
}

func (w *Worker) ask(ctx context.Context, conn net.Conn) error {
	method, path := http.MethodGet, w.pool.opts.ReadyPath
	if path == "" {
		method = http.MethodOptions
	}
	host, _ := w.Host()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+host+cmp.Or(path, "/"), nil)
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("User-Agent", "weir-probe")
	asked := method + " " + request.URL.RequestURI()
	answer, err := transport(w.conns.streams != nil, conn).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("it accepts connections but did not answer %s: %w", asked, err)
	}
	defer answer.Body.Close()
	_ = conn.SetDeadline(time.Now().Add(bodyTimeout)) // on a closed connection the read fails too
	_, _ = io.Copy(io.Discard, answer.Body)
	if path != "" && answer.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answered %d", asked, answer.StatusCode)
	}
	return nil
}

// lostPort reports whether something else has the port of a worker whose leader
// has exited. That may be an outgoing connection, which is no listener.
func (w *Worker) lostPort() bool {
	if w.at.Network != "tcp" {
		return false
	}
	l, err := net.Listen("tcp", w.at.Address)
	if err == nil {
		l.Close()
	}
	return errors.Is(err, syscall.EADDRINUSE) && w.group.Holder(w.port) != process.Member
}

// refused reports whether a dial failed because nothing listens.
func refused(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT)
}
