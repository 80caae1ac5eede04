package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"golang.org/x/net/http2"
)

// drip is the pause between a trickle's bytes, and the least time from one of a
// slow abuser's connections to its next.
const drip = time.Second

// An abuse is one way to misuse a connection.
type abuse struct {
	name, does  string
	connections int
	rest        time.Duration
	// commit goes on until weir ends the connection, which is the nth of its kind.
	commit func(conn net.Conn, n int)
}

func abuses() []abuse {
	return []abuse{
		{"heads", "trickle a head", 5000, drip, trickleHead},
		{"bodies", "trickle a body", 1000, drip, trickleBody},
		{"deaf", "never read an endless answer", 200, drip, neverRead},
		{"windowless", "ask for 100 endless answers over HTTP/2 and give them no window", 2, drip, giveNoWindow},
		{"resets", "open and reset HTTP/2 streams as fast as they can", 4, 0, openAndReset},
	}
}

// repeat keeps one connection at it until ctx ends.
func (a abuse) repeat(ctx context.Context, address string, n int, connected func()) {
	for pause := time.After(rand.N(drip)); ; {
		select {
		case <-ctx.Done():
			return
		case <-pause:
			pause = time.After(a.rest)
		}
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			connected()
			_ = conn.(*net.TCPConn).SetLinger(0) // or TIME_WAIT would use up the ports
			unhook := context.AfterFunc(ctx, func() { conn.Close() })
			a.commit(conn, n)
			unhook()
			conn.Close()
		}
	}
}

// trickleHead begins with little, with what fits in a small buffer, or with nearly all that a head may have.
func trickleHead(conn net.Conn, n int) {
	trickle(conn, "GET / HTTP/1.1\r\nHost: a\r\nX: ", [...]int{0, 0, 0, 0, 7, 7, 7, 60}[n%8]<<10)
}

// trickleBody declares a body that weir would stream, or one that it would buffer, of which it sends a quarter at once.
func trickleBody(conn net.Conn, n int) {
	declared, sent := [...]int{8 << 20, 1 << 20}[n%2], [...]int{0, 256 << 10}[n%2]
	trickle(conn, fmt.Sprintf("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", declared), sent)
}

var filler = bytes.Repeat([]byte("a"), 256<<10)

// trickle sends start, some filler, and then a byte at a time, until there is an answer.
func trickle(conn net.Conn, start string, some int) {
	for next := (net.Buffers{[]byte(start), filler[:some]}); ; next = (net.Buffers{filler[:1]}) {
		if _, err := next.WriteTo(conn); err != nil {
			return
		}
		_ = conn.SetReadDeadline(time.Now().Add(drip)) // on a closed connection the read fails too
		if _, err := conn.Read(make([]byte, 1)); !os.IsTimeout(err) {
			return
		}
	}
}

// neverRead reads only the status, to try again if it was refused.
func neverRead(conn net.Conn, _ int) {
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", endlessPath)
	status := make([]byte, len("HTTP/1.1 200"))
	for _, err := io.ReadFull(conn, status); err == nil && string(status) == "HTTP/1.1 200"; time.Sleep(drip) {
		_, err = io.WriteString(conn, "\r\n") // fails once weir has cut it
	}
}

// giveNoWindow opens another stream, after a pause, for each that weir refuses or cuts.
func giveNoWindow(conn net.Conn, _ int) {
	const statusOK = 0x88 // in HPACK's static table
	framer := beginHTTP2(conn, conn, http2.Setting{ID: http2.SettingInitialWindowSize})
	id := uint32(1)
	for ; id < 200; id += 2 {
		_ = openStream(framer, id, endlessPath) // the read below fails too
	}
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			return
		}
		switch frame := frame.(type) {
		case *http2.HeadersFrame:
			if frame.HeaderBlockFragment()[0] == statusOK {
				continue
			}
			_ = framer.WriteRSTStream(frame.StreamID, http2.ErrCodeCancel)
		case *http2.RSTStreamFrame:
		default:
			continue
		}
		time.Sleep(drip / 100)
		_ = openStream(framer, id, endlessPath)
		id += 2
	}
}

func openAndReset(conn net.Conn, _ int) {
	go io.Copy(io.Discard, conn) //nolint:errcheck // it ends with the connection
	framer := beginHTTP2(bufio.NewWriter(conn), nil)
	for id := uint32(1); openStream(framer, id, "/") == nil && framer.WriteRSTStream(id, http2.ErrCodeCancel) == nil; {
		id += 2
	}
}

func beginHTTP2(w io.Writer, r io.Reader, settings ...http2.Setting) *http2.Framer {
	fmt.Fprint(w, http2.ClientPreface)
	framer := http2.NewFramer(w, r)
	_ = framer.WriteSettings(settings...) // the next write fails too
	return framer
}

func openStream(framer *http2.Framer, id uint32, path string) error {
	block := append([]byte{0x82, 0x86, 0x01, 1, 'a', 0x04, byte(len(path))}, path...) // GET, http, :authority, :path
	return framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block, EndStream: true, EndHeaders: true})
}
