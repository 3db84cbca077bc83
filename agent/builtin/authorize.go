package builtin

import (
	"crypto/subtle"
	"net/http"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
	"alicectl/probe/peer"
)

const codeForbidden fault.Code = "EFORBIDDEN"

// isAuthorized reports whether a request is from the Runtime's own account. The key
// is for exec and the relay, which must get in whatever the kernel says.
func (s site) isAuthorized(r *http.Request) bool {
	if r.URL.Path == probe.AuthStatusPath {
		return true // its answer is a constant, and a health check must never be refused
	}
	given := r.Header.Get(api.BuiltinKeyHeader)
	if given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(s.key)) == 1 {
		return true
	}
	return peer.IsOwner(r.Context())
}

func refuseOtherAccount(w http.ResponseWriter) {
	writeJSON(w, http.StatusForbidden, failure{
		Error: "this Runtime serves only the account that runs it, and this connection is not known to be from that account",
		Code:  codeForbidden,
		Hint:  "WSL or a port forwarder can hide your account; if the project is yours, open it with alicectl relay",
	})
}
