package relay

import (
	"net/http"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/tunnel"
	"alicectl/probe/peer"
)

// Those without the token have slots of their own, so that they cannot crowd the owner out.
const (
	publicSlots = 64
	ownerSlots  = 64
)

// control is the control port.
type control struct {
	controller  *tunnel.Controller
	monitor     *fleet.Monitor
	origin      *origin.Origin
	runner      op.Runner
	authority   string
	token       secret
	commandsFor fleet.CommandFormatter

	routes        *http.ServeMux
	public, owner semaphore
	idempotency   idempotency
	reports       reports
}

func newControl(r *Relay, o *origin.Origin, authority string, token secret, commandsFor fleet.CommandFormatter) *control {
	c := &control{
		controller: r.Controller, monitor: r.Monitor, origin: o, runner: r.Runner,
		authority: authority, token: token, commandsFor: commandsFor,
		routes: http.NewServeMux(), public: make(semaphore, publicSlots), owner: make(semaphore, ownerSlots),
	}
	c.routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin") // no other page gets a handle on this one
		writeAsset(w, http.StatusOK, "dashboard.html")
	})
	c.routes.HandleFunc("GET /relay/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		writeAsset(w, http.StatusOK, r.PathValue("name"))
	})
	c.routes.HandleFunc("GET /relay/v1/status", c.accountOnly(c.serveStatus))
	c.routes.HandleFunc("GET /relay/v1/events", c.accountOnly(c.streamStatus))
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /relay/v1/fleet":               c.serveFleet,
		"GET /relay/v1/sign-in":             c.serveSignIn,
		"GET /relay/v1/startup-target":      c.serveStartupTarget,
		"POST /relay/v1/connect":            c.command(c.connect),
		"POST /relay/v1/reconnect":          c.command(c.reconnect),
		"POST /relay/v1/disconnect":         c.command(c.disconnect),
		"POST /relay/v1/retry":              c.command(c.retry),
		"DELETE /relay/v1/reports/{number}": c.dismissReport,
		"POST /relay/v1/projects/control":   c.command(c.runOperation),
		"/relay/": func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, fault.Errorf(codeNoRoute, "the relay has no such route, or not for this method"))
		},
	} {
		c.routes.HandleFunc(pattern, c.tokenOnly(handler))
	}
	c.routes.HandleFunc("/", c.accountOnly(c.redirect))
	return c
}

func (c *control) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Host != c.authority {
		refuse(w, fault.Errorf(codeForbidden, "the relay answers only to %s", c.authority))
		return
	}
	if err := checkSender(r, false); err != nil {
		refuse(w, err)
		return
	}
	slots := c.public
	if c.token.isIn(r) {
		slots = c.owner
	}
	if slots.take(w) {
		defer slots.release()
		c.routes.ServeHTTP(w, r)
	}
}

// accountOnly guards what the relay's own account may read without the token.
func (c *control) accountOnly(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !c.token.isIn(r) && !peer.IsOwner(r.Context()) {
			refuse(w, errOtherAccount().WithHint("if the relay is yours, send its token"))
			return
		}
		next(w, r)
	}
}

func (c *control) tokenOnly(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !c.token.isIn(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, fault.Errorf(codeUnauthorized, "this needs the relay's token").
				WithHint("read the token from the Token file that the relay printed; each run has a new one"))
			return
		}
		next(w, r)
	}
}

func (c *control) status() Status { return StatusOf(c.controller.State().Get()) }

func (c *control) serveStatus(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, c.status())
}

func (c *control) serveSignIn(w http.ResponseWriter, _ *http.Request) {
	forward, err := c.controller.Forward()
	if err != nil {
		refuse(w, fault.AsError(err))
		return
	}
	writeJSON(w, http.StatusOK, struct {
		URL string `json:"url"`
	}{signInLink(forward)})
}

// signInFor is the link for a holder of the token whom the project's port would refuse. Others
// are not given it, since a cookie that a browser does not have cannot be stolen.
func (c *control) signInFor(r *http.Request) string {
	if peer.IsOwner(r.Context()) {
		return ""
	}
	forward, err := c.controller.Forward()
	if err != nil {
		return ""
	}
	return signInLink(forward)
}

func (c *control) redirect(w http.ResponseWriter, r *http.Request) {
	forward, err := c.controller.Forward()
	switch {
	case err == nil:
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, forward.Address().URL()+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	case wantsPage(r):
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
	default:
		refuse(w, fault.AsError(err))
	}
}

func (c *control) serveFleet(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Accept") == eventStream {
		c.streamBoard(w, r)
		return
	}
	machines, err := c.origin.Fleet(r.Context(), "")
	var readings []origin.Reading
	if err == nil {
		readings, err = c.origin.ReadFleet(r.Context(), machines, api.DefaultStatusWait, nil)
	}
	if err != nil {
		answer := failureOf(c.commandsFor.Problem(fault.AsError(err), origin.Target{Machine: origin.Local()}))
		writeJSON(w, httpStatus(answer.Code), answer)
		return
	}
	pair, saved, _ := c.origin.Default(r.Context()) // startup-target says why there is none
	if !saved {
		pair = api.Pair{}
	}
	writeJSON(w, http.StatusOK, fleet.SnapshotOf(readings, pair).Document(c.commandsFor))
}

func (c *control) serveStartupTarget(w http.ResponseWriter, r *http.Request) {
	var answer struct {
		Target *api.Pair `json:"target"`
		Error  *string   `json:"error"`
	}
	if pair, saved, err := c.origin.Default(r.Context()); err != nil {
		answer.Error = new(err.Error())
	} else if saved {
		answer.Target = &pair
	}
	writeJSON(w, http.StatusOK, answer)
}
