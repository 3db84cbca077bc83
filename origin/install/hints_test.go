package install

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func TestAFailedDownloadHasTheHintOfItsCause(t *testing.T) {
	t.Parallel()
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, _, _ := strings.Cut(r.URL.Path[1:], "/")
		if status, err := strconv.Atoi(name); err == nil {
			w.WriteHeader(status)
			return
		}
		http.Redirect(w, r, "/loop/", http.StatusFound)
	})
	plain, untrusted, closed := httptest.NewServer(handler), httptest.NewUnstartedServer(handler), httptest.NewServer(handler)
	defer plain.Close()
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed.Close()
	for base, want := range map[string]string{
		plain.URL + "/200": "a network's sign-in page", plain.URL + "/403": "the server, or a proxy", plain.URL + "/407": "put the proxy's user",
		plain.URL + "/429": "the server is busy", plain.URL + "/503": "the server is busy", plain.URL + "/loop": hintArchive,
		untrusted.URL: "install the system's CA", closed.URL: "check this computer's network",
	} {
		mirror := server{getenv: func(name string) string { return map[string]string{envDownloads: base}[name] }}
		_, err := mirror.newest(t.Context(), api.ChannelStable)
		if fault.CodeOf(err) != api.CodeDownload || !strings.HasPrefix(fault.AsError(err).Hint, want) {
			t.Errorf("%s: %+v", base, fault.AsError(err))
		}
	}
	for want, err := range map[string]error{
		"clock":       &tls.CertificateVerificationError{Err: x509.CertificateInvalidError{Reason: x509.Expired}},
		"HTTPS_PROXY": &url.Error{Err: &net.OpError{Op: "proxyconnect", Err: syscall.ECONNREFUSED}},
	} {
		if got := downloadHint(err); !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}
