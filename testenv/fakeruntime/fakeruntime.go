// Package fakeruntime is a Runtime inside the test's own process: a Guardian's
// control socket in a home, and a Web server that does what the test says.
// An agent cannot tell it from OpenAlice's, and it starts in a millisecond.
package fakeruntime

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/probe"
	"alicectl/testenv/testuser"
)

// Options describe a Runtime.
type Options struct {
	Home string
	// Port is 0 for any.
	Port int
	// Handler serves every route but the health check, those that a status reads trading from, and the project's id if ProjectID is set.
	Handler http.Handler
	// ProjectID is what the Web server says that it serves.
	ProjectID string
}

// Runtime is running until Stop, or the end of the test.
type Runtime struct {
	Port int
	// Sick makes the health check fail.
	Sick atomic.Bool

	instance string
	guardian *control.Server
	web      *http.Server
	stop     sync.Once
}

// Start runs a Runtime that the user's agents, on any of its machines, will find.
func Start(tb testuser.TB, u *testuser.User, options Options) *Runtime {
	tb.Helper()
	var listener net.Listener
	var err error
	// A child that is being forked holds a port that was just closed, until it runs its program.
	u.Until("the fake Runtime has its port", func() bool {
		listener, err = probe.Listen(context.Background(), options.Port)
		return err == nil
	})
	r := &Runtime{Port: listener.Addr().(*net.TCPAddr).Port, instance: rand.Text()}
	r.web = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch path := request.URL.Path; {
		case path == probe.AuthStatusPath && r.Sick.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case path == probe.AuthStatusPath:
			fmt.Fprint(w, `{"authed":true,"tokenConfigured":true}`)
		case path == "/api/trading/status":
			fmt.Fprint(w, `{"available":false,"mode":"lite","modeSource":"auto"}`)
		case slices.Contains([]string{"/api/trading/uta", "/api/trading/config", "/api/headless", "/api/schedule"}, path):
			http.NotFound(w, request)
		case path == probe.ProjectPath && options.ProjectID != "":
			fmt.Fprintf(w, `{"project":{"id":%q}}`, options.ProjectID)
		case path == probe.ProjectPath, options.Handler == nil:
			http.NotFound(w, request)
		default:
			options.Handler.ServeHTTP(w, request)
		}
	})}
	go func() { _ = r.web.Serve(listener) }() // ends with Stop
	if r.guardian, err = control.Serve(context.Background(), control.Endpoint(options.Home, u.Env.Get), guardian{r}); err != nil {
		r.web.Close()
		tb.Fatalf("the fake Runtime cannot have its control socket: %v", err)
	}
	tb.Cleanup(r.Stop)
	return r
}

// Stop ends the Runtime at once.
func (r *Runtime) Stop() {
	r.stop.Do(func() {
		r.guardian.Close()
		r.web.Close()
	})
}

// guardian advertises no stop, so that nothing is tempted to signal its pid, which is the test's.
type guardian struct{ *Runtime }

func (guardian) Stop() {}

func (g guardian) Status(context.Context) api.Status {
	return api.Status{
		Protocol: control.Protocol, ProductVersion: "0.90.0", State: string(api.ClassRunning), UptimeSeconds: new(int64(7380)),
		Control:    api.Control{APIVersion: control.APIVersion, MinClientAPIVersion: 1},
		Owner:      &api.Owner{Surface: "dev", PID: os.Getpid(), InstanceID: g.instance},
		Endpoints:  api.Endpoints{Web: api.LoopbackURL(g.Port)},
		Provider:   api.Provider{Kind: api.ProviderSource},
		Components: api.Components[string]{Alice: api.ComponentReady},
	}
}
