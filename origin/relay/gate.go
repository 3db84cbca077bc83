package relay

import (
	"io"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
)

const (
	// ownPrefix is the one part of a target's port that is the relay's. It serves the outage page, the notice and the sign-in.
	ownPrefix = "/.alicectl/"
	// gateSlots bounds the requests and WebSockets that one target carries at once.
	gateSlots = 1024
	// copyBuffer holds several of SSH's packets, which saves system calls on a download.
	copyBuffer = 128 << 10
)

// gate is a target's port. It belongs to one forward, and so can reach no other project.
type gate struct {
	forward  *tunnel.Forward
	token    secret
	cookies  cookieJar
	slots    semaphore
	buffers  buffers
	failures failures
	// refusedVisits is told when a browser is turned away.
	refusedVisits chan<- struct{}
}

func newGate(forward *tunnel.Forward, token secret, refusedVisits chan<- struct{}) *gate {
	return &gate{
		forward: forward, token: token, refusedVisits: refusedVisits,
		cookies: cookieJar("alice_" + forward.Address().ID + "_"), slots: make(semaphore, gateSlots),
	}
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	surface := isSurface(r.Host, g.forward.Address().Port)
	if err := g.check(r, surface); err != nil {
		refuse(w, err)
		return
	}
	name, ours := strings.CutPrefix(r.URL.Path, ownPrefix)
	switch {
	case r.URL.Path == signInPath:
		g.signIn(w, r, surface)
	case ours && !surface && (name == "style.css" || name == "icon.svg"):
		writeAsset(w, http.StatusOK, name) // the page of a refusal needs them
	case !g.admits(r):
		g.refuseVisitor(w, r, surface)
	case ours && !surface:
		g.serveOwn(w, r)
	default:
		g.proxy(w, r, surface)
	}
}

func (g *gate) proxy(w http.ResponseWriter, r *http.Request, surface bool) {
	if !g.slots.take(w) {
		return
	}
	defer g.slots.release()
	r = r.WithContext(r.Context())
	r.Body = io.NopCloser(r.Body) // a failed dial would close it, and leave nothing for a detour
	route, err := g.forward.Enter(r.Context())
	if err == nil {
		err = g.pass(w, r, route, surface)
		if detour, found := route.Detour(r.Context(), err); found {
			err = g.pass(w, r, detour, surface)
		}
	}
	if err != nil {
		g.fail(w, r, surface, err)
	}
}

// pass returns an error only if it has not begun to answer.
func (g *gate) pass(w http.ResponseWriter, r *http.Request, route tunnel.Route, surface bool) (failure error) {
	proxy := httputil.ReverseProxy{
		Transport: route, BufferPool: &g.buffers, ErrorLog: silentLog(),
		Rewrite: func(pair *httputil.ProxyRequest) { g.rewrite(pair, route.Authority(), surface) },
		ModifyResponse: func(response *http.Response) error {
			g.cookies.mark(response.Header)
			relocate(response.Header, route.Authority(), r.Host)
			if !surface {
				addNotice(response)
			}
			if !surface && !g.forward.Attachment().Runtime.Status.Provider.Kind.IsOurs() {
				setLifetime(response)
				addPreload(response)
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	returned := false
	defer func() {
		// A body that breaks off aborts the handler. Its header must go out first:
		// a browser sends again, even a POST, what a used connection left wholly unanswered.
		if !returned {
			_ = http.NewResponseController(w).Flush() // the asker may be the one who has gone
		}
	}()
	proxy.ServeHTTP(w, r)
	returned = true
	return failure
}

// check comes before any rewriting, which makes every request look like the Runtime's own.
func (g *gate) check(r *http.Request, surface bool) *fault.Error {
	switch {
	case !surface && !strings.EqualFold(r.Host, g.forward.Address().Authority()):
		// The right name is not given away: this may be a page that has pointed a name of its own at us.
		return fault.Errorf(codeForbidden, "this port does not answer to that host name").WithHint("use the address that the relay printed")
	case r.Header.Get("Origin") == "" && r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodOptions:
		return fault.Errorf(codeForbidden, "a request that may change something must have an Origin header").
			WithHint("set Origin to the project's address, such as http://%s", r.Host)
	default:
		return checkSender(r, surface || r.URL.Path == surfacePath)
	}
}

// isSurface reports whether host is one of those at which OpenAlice serves a Workspace's own pages.
func isSurface(host string, port int) bool {
	id, prefixed := strings.CutPrefix(strings.ToLower(host), "oa-surface-")
	id, suffixed := strings.CutSuffix(id, ".localhost:"+strconv.Itoa(port))
	return prefixed && suffixed && len(id) == 24 && strings.Trim(id, "0123456789abcdef") == ""
}

func (g *gate) rewrite(pair *httputil.ProxyRequest, authority string, surface bool) {
	out := pair.Out
	out.URL.RawQuery = pair.In.URL.RawQuery // even the parts that Go cannot parse
	for name := range out.Header {
		if strings.HasPrefix(name, "X-Forwarded-") || name == "X-Real-Ip" {
			out.Header.Del(name)
		}
	}
	if g.token.isIn(out) { // a script has followed the control port's redirect
		out.Header.Del("Authorization")
	}
	g.cookies.unmark(out.Header)
	if surface {
		return // OpenAlice routes these by their Host
	}
	out.Host = authority
	if pair.In.Header.Get("Origin") != "" {
		out.Header.Set("Origin", "http://"+authority)
	}
}

// relocate keeps a redirect to the Runtime's own address from taking the browser to whatever has that port here.
func relocate(header http.Header, authority, host string) {
	for _, own := range []string{authority, strings.Replace(authority, "127.0.0.1", "localhost", 1)} {
		rest, found := strings.CutPrefix(header.Get("Location"), "http://"+own)
		if found && (rest == "" || strings.ContainsAny(rest[:1], "/?#")) {
			header.Set("Location", "http://"+host+rest)
			return
		}
	}
}

// fail gives the outage page only to a GET, since that page reloads itself.
func (g *gate) fail(w http.ResponseWriter, r *http.Request, surface bool, err error) {
	if !surface && wantsPage(r) {
		writeAsset(w, http.StatusServiceUnavailable, "outage.html")
		return
	}
	cause, status := fault.AsError(err), http.StatusServiceUnavailable
	g.failures.count(r, cause)
	if cause.Code == tunnel.CodeNotRepeated {
		status = http.StatusBadGateway
	}
	writeJSON(w, status, failure{Error: cause.Message, Code: cause.Code, Hint: cause.Hint})
}

func (g *gate) serveOwn(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case surfacePath:
		g.passToSurface(w, r)
	case ownPrefix + "outage.js", ownPrefix + "notice.js":
		writeAsset(w, http.StatusOK, strings.TrimPrefix(r.URL.Path, ownPrefix))
	case ownPrefix + "state":
		g.serveState(w)
	default:
		refuse(w, fault.Errorf(codeNoRoute, "the relay has no such file"))
	}
}

// buffers is an httputil.BufferPool.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, found := b.pool.Get().(*[copyBuffer]byte); found {
		return buffer[:]
	}
	return make([]byte, copyBuffer)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[copyBuffer]byte)(buffer)) }
