package relay

import (
	"net/http"
	"strings"

	"alicectl/agent/api/fault"
)

// checkSender refuses a request that a page of another origin has made. Such a
// page may only link to us or, if framable, frame us. The Host has been checked.
func checkSender(r *http.Request, framable bool) *fault.Error {
	origins := r.Header.Values("Origin")
	if len(origins) > 1 || len(origins) == 1 && !strings.EqualFold(origins[0], "http://"+r.Host) {
		return fault.Errorf(codeForbidden, "a page of another origin may not use this address")
	}
	// An image or a script is fetched with no Origin, and only these headers tell of it.
	site, destination := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Sec-Fetch-Dest")
	visit := r.Method == http.MethodGet && (destination == "document" || framable && destination == "iframe")
	if site != "" && site != "same-origin" && site != "none" && !visit {
		return fault.Errorf(codeForbidden, "a page of another origin may not use this address")
	}
	return nil
}

// semaphore bounds the requests that are served at once.
type semaphore chan struct{}

// take refuses the request if no slot is free. Otherwise the caller must release the slot.
func (s semaphore) take(w http.ResponseWriter) bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		w.Header().Set("Retry-After", "1")
		refuse(w, fault.Errorf(codeBusy, "the relay is already serving %d requests of this kind", cap(s)))
		return false
	}
}

func (s semaphore) release() { <-s }

// takeAll waits for the requests that are being served, and leaves room for no more.
func (s semaphore) takeAll() {
	for range cap(s) {
		s <- struct{}{}
	}
}
