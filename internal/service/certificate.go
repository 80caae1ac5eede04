package service

import (
	"crypto/tls"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// A certificate follows a pair of files. It reads them anew and does not look
// at their times, which a swapped symlink or a restored file would defeat.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger
	current           atomic.Pointer[tls.Certificate]

	reading rate.Sometimes
	failure string // the last one logged; guarded by reading
}

func newCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log, reading: rate.Sometimes{Interval: time.Second}}
	c.current.Store(&pair)
	return c, err
}

// get is a [tls.Config.GetCertificate].
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.reading.Do(c.read)
	return c.current.Load(), nil
}

// read keeps the old pair if the new is bad, as it is halfway through a renewal.
func (c *certificate) read() {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		if err.Error() != c.failure {
			c.log.Warn("keeping the old certificate, since WEIR_TLS_CERT and WEIR_TLS_KEY are not usable", "error", err)
		}
		c.failure = err.Error()
		return
	}
	c.failure = ""
	if old := c.current.Swap(&pair); !old.Leaf.Equal(pair.Leaf) {
		c.log.Info("using a new certificate", "expires", pair.Leaf.NotAfter)
	}
}
