package install

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
)

const (
	hintArchive = "get the archive in another way and give it with --archive"
	hintOffline = "check this computer's network, or " + hintArchive
	// hintOtherPage is for an answer that is not the file asked for.
	hintOtherPage = "a network's sign-in page may have answered, or an OPENALICE_*_URL variable is wrong; otherwise " + hintArchive
)

// statusError is an HTTP status that brings no file.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("the server answered with status %d", int(s)) }

// downloadHint fits the cause of a failed download.
func downloadHint(err error) string {
	if status, found := errors.AsType[statusError](err); found {
		return statusHint(int(status))
	}
	if invalid, found := errors.AsType[x509.CertificateInvalidError](err); found && invalid.Reason == x509.Expired {
		return "check this computer's clock; if it is right, the server's certificate has expired, so " + hintArchive
	}
	if _, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		return "install the system's CA certificates, or that of a proxy which inspects HTTPS; otherwise " + hintArchive
	}
	if failed, found := errors.AsType[*net.OpError](err); found && failed.Op == "proxyconnect" {
		return "check the proxy that HTTPS_PROXY or HTTP_PROXY names, or " + hintArchive
	}
	if errors.Is(err, errRedirect) {
		return hintArchive
	}
	return hintOffline
}

func statusHint(status int) string {
	switch {
	case status == http.StatusProxyAuthRequired:
		return "put the proxy's user and password in HTTPS_PROXY or HTTP_PROXY, or " + hintArchive
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "the server, or a proxy before it, refuses this computer; check a mirror's user and password, or " + hintArchive
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return "the server is busy or failing; try again later, or " + hintArchive
	default:
		return hintArchive
	}
}
