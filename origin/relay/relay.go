// Package relay is the browser's way in. A target's port carries that project's
// Web UI and nothing else; the control port carries the dashboard and /relay/v1.
//
// OpenAlice trusts whatever arrives on its loopback, and a forward makes
// everything arrive there, so it is here that strangers are turned away.
package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/tunnel"
	"alicectl/probe"
	"alicectl/probe/peer"
)

const (
	maxHeader      = 64 << 10
	headerLimit    = 10 * time.Second
	keepAliveLimit = 2 * time.Minute
)

// Options configure a Relay.
type Options struct {
	// Port is the control port, or 0 for any.
	Port int
	// PlainHost serves targets at 127.0.0.1, for a browser that cannot resolve names under localhost.
	PlainHost bool
	// FormatCommands formats the commands that an error suggests.
	FormatCommands fleet.CommandFormatter
	Timing         tunnel.Timing
	// FleetInterval is the pause between readings of a machine, or 0 for the usual one.
	FleetInterval time.Duration
}

// Relay is a running control port, with the controller and the monitor behind
// it. A surface in the same process drives those two directly.
type Relay struct {
	Controller *tunnel.Controller
	Monitor    *fleet.Monitor
	// Runner runs operations, and lets the Controller hear of them.
	Runner op.Runner
	// URL is the control port's address. It holds no secret.
	URL    string
	Access Access

	// refusedVisits has room for one sign that a browser was turned away from a project.
	refusedVisits chan struct{}
	plainHost     bool

	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup
}

// Start listens on the control port. It selects no target.
func Start(ctx context.Context, o *origin.Origin, options Options) (*Relay, error) {
	listener, err := probe.Listen(ctx, options.Port)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fault.Wrap(err, "cannot take the control port").WithHint("another relay may have it; give another --port, or none")
	}
	if err != nil {
		return nil, fault.Wrap(err, "cannot take the control port")
	}
	port, token := listener.Addr().(*net.TCPAddr).Port, secret(rand.Text())
	r := &Relay{URL: api.LoopbackURL(port), Monitor: fleet.NewMonitor(o, fleet.Options{Interval: options.FleetInterval, Watched: true})}
	if r.Access, err = grantAccess(ctx, o.RelayDir(), port, token); err != nil {
		listener.Close()
		return nil, err
	}
	r.refusedVisits, r.plainHost = make(chan struct{}, 1), options.PlainHost
	r.Controller = tunnel.New(tunnel.OriginMachines{Origin: o, PlainHost: options.PlainHost}, tunnel.Options{
		Timing: options.Timing,
		Serve: func(ctx context.Context, listener net.Listener, forward *tunnel.Forward) {
			_, _ = r.writeSignInLauncher(forward) // keeps a printed address current; SignInLauncher reports a failure
			serve(ctx, listener, newGate(forward, token, r.refusedVisits))
		},
	})
	r.Runner = op.Runner{Origin: o, Observer: r.Controller}
	control := newControl(r, o, listener.Addr().String(), token, options.FormatCommands)
	r.life, r.end = context.WithCancel(context.WithoutCancel(ctx))
	r.serving.Go(func() {
		serve(r.life, listener, control)
		control.owner.takeAll()
	})
	return r, nil
}

// Close ends both ports and the forward, and never a Runtime. It waits for a change on this machine to finish.
func (r *Relay) Close() {
	r.Access.revoke()
	r.end()
	r.Controller.Close()
	r.serving.Wait()
	_ = os.Remove(r.Access.signIn) // a selection may have written it meanwhile
}

// connKey holds a request's connection in its context.
type connKey struct{}

// serve closes the listener and every connection when ctx ends. It does not wait
// for handlers: one that is reading from a frozen link ends only with that link.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The server forgets a connection that has become a WebSocket.
			defer context.AfterFunc(ctx, func() { r.Context().Value(connKey{}).(net.Conn).Close() })()
			handler.ServeHTTP(w, r)
		}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(peer.ConnContext(ctx, conn), connKey{}, conn)
		},
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: headerLimit, IdleTimeout: keepAliveLimit,
		ErrorLog: silentLog(),
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	_ = server.Serve(listener) // it fails only by being closed
}

// silentLog keeps net/http from writing over a terminal that a surface owns.
func silentLog() *log.Logger { return log.New(io.Discard, "", 0) }
