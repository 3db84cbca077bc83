package relay

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
	"alicectl/probe/peer"
)

const (
	// signInPath trades the key in a link for a cookie.
	signInPath = ownPrefix + "sign-in"
	// surfacePath passes a browser that has the project's cookie on to the sign-in of a surface host.
	surfacePath = ownPrefix + "surface"
)

// keyFor is the secret that admits a browser to one host of one selection, and to nothing else.
func keyFor(forward *tunnel.Forward, host string) secret {
	return secret(secret(forward.Secret()).derive("host " + strings.ToLower(host)))
}

// signInLink admits whoever follows it to the selected project, so it must stay off command lines.
func signInLink(forward *tunnel.Forward) string {
	return signInAt(forward, forward.Address().Authority(), url.Values{})
}

func signInAt(forward *tunnel.Forward, host string, query url.Values) string {
	query.Set("key", string(keyFor(forward, host)))
	return "http://" + host + signInPath + "?" + query.Encode()
}

// cookieName has the port, since a browser shares cookies among a host's ports.
// It lacks the cookieJar's prefix, so a Runtime can neither receive nor set it.
func (g *gate) cookieName() string { return "alicectl_" + strconv.Itoa(g.forward.Address().Port) }

// admits reports whether a request is from the relay's own account, or from a browser that has followed its link.
func (g *gate) admits(r *http.Request) bool {
	return peer.IsOwner(r.Context()) || slices.ContainsFunc(r.CookiesNamed(g.cookieName()), func(cookie *http.Cookie) bool {
		return keyFor(g.forward, r.Host).equals(cookie.Value)
	})
}

func (g *gate) signIn(w http.ResponseWriter, r *http.Request, surface bool) {
	key := keyFor(g.forward, r.Host)
	switch {
	case key.equals(r.URL.Query().Get("key")):
		// Strict would withhold the cookie from a visit that began at the launcher or the dashboard.
		cookie := &http.Cookie{Name: g.cookieName(), Value: string(key), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
		if surface {
			// A surface is framed by another site, the project's page. Browsers count localhost as secure.
			cookie.SameSite, cookie.Secure, cookie.Partitioned = http.SameSiteNoneMode, true, true
		}
		http.SetCookie(w, cookie)
	case !g.admits(r):
		refuseOtherAccount(w, r)
		return
	}
	path := r.URL.Query().Get("path")
	if !strings.HasPrefix(path, "/") {
		path = "/"
	}
	seeOther(w, "http://"+r.Host+path)
}

// passToSurface answers a request that has been admitted to the project.
func (g *gate) passToSurface(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if !isSurface(query.Get("host"), g.forward.Address().Port) {
		refuse(w, fault.Errorf(fault.CodeUsage, "the host is not one of this project's surfaces"))
		return
	}
	seeOther(w, signInAt(g.forward, query.Get("host"), url.Values{"path": {query.Get("path")}}))
}

// refuseVisitor answers a request that was not admitted.
func (g *gate) refuseVisitor(w http.ResponseWriter, r *http.Request, surface bool) {
	destination := r.Header.Get("Sec-Fetch-Dest")
	if surface && r.Method == http.MethodGet && (destination == "document" || destination == "iframe") {
		// The browser may have the project's cookie, which it sends only to the project's host.
		query := url.Values{"host": {r.Host}, "path": {r.URL.RequestURI()}}
		seeOther(w, g.forward.Address().URL()+surfacePath+"?"+query.Encode())
		return
	}
	if wantsPage(r) {
		select {
		case g.refusedVisits <- struct{}{}:
		default:
		}
	}
	refuseOtherAccount(w, r)
}

func refuseOtherAccount(w http.ResponseWriter, r *http.Request) {
	if wantsPage(r) {
		writeAsset(w, http.StatusForbidden, "refused.html")
		return
	}
	refuse(w, errOtherAccount().WithHint("if the relay is yours, follow the sign-in link that it printed, and keep the cookie"))
}

func errOtherAccount() *fault.Error {
	return fault.Errorf(codeForbidden,
		"the relay serves only the account that runs it, and this connection is not known to be from that account")
}

func wantsPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}

// seeOther redirects without letting the address that was asked for, which may hold a key, become a Referer.
func seeOther(w http.ResponseWriter, address string) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}
