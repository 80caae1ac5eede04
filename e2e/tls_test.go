package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func TestARenewedCertificateIsUsedOnceItsKeyHasComeToo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	old := weirtest.WriteCertificate(t, certFile, keyFile)
	w := weirtest.Start(t, weirtest.Env{"WEIR_UPSTREAM": weirtest.NewApp(t).Serve(), "WEIR_TLS_CERT": certFile, "WEIR_TLS_KEY": keyFile})
	servesWith := func(cert *x509.Certificate) bool {
		roots := x509.NewCertPool()
		roots.AddCert(cert)
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		response, err := client.Get("https://" + w.Addr)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}

	renewed := weirtest.WriteCertificate(t, certFile, keyFile+".new")
	weirtest.Await(t, "weir to see the mismatch", func() bool {
		require.True(t, servesWith(old))
		return strings.Contains(w.Log(), "keeping the old certificate")
	})
	require.NoError(t, os.Rename(keyFile+".new", keyFile))
	weirtest.Await(t, "the new certificate", func() bool { return servesWith(renewed) })
	assert.False(t, servesWith(old))
}
