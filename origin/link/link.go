// Package link keeps one live link to one machine's agent: in this process for
// the local machine, over SSH for any other, where it also puts the agent in place.
//
// A link never sends a request twice unless it is certain that no agent ran.
// When the outcome is unknown the error is fault.CodeLinkLost.
package link

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/transport"
)

// LocalTransport is the Transport in the Route of a local link.
const LocalTransport = "local"

// Route says how an agent was reached. All but the embedded part is empty
// until the link is ready, and for the local machine.
type Route struct {
	transport.Route
	Platform  Platform `json:"platform,omitzero"`
	AgentPath string   `json:"agentPath,omitempty"`
	// Uploaded says that this link put the agent there.
	Uploaded bool `json:"uploaded,omitempty"`
	// Kept says that a link master holds the link, and shares it with other commands.
	Kept bool `json:"kept,omitempty"`
}

// Link is a connection to an agent. It is safe for concurrent use.
type Link struct {
	// conn is nil for the local machine, and for a link that another process holds.
	conn transport.Conn
	// startAgent starts one more agent on the same login. It is nil for the local machine.
	startAgent func(context.Context) (api.Duplex, error)
	// first talks to whatever the first command started, which may turn out not to be an agent.
	first        *api.Client
	noForwarding atomic.Bool

	// ready is closed once client, route and failure are final.
	ready   chan struct{}
	client  *api.Client
	route   Route
	failure error

	done  <-chan struct{}
	close func() error
}

// readyLink is a link to an agent that needs no starting.
func readyLink(client *api.Client, route Route, closeLink func() error) *Link {
	link := &Link{ready: make(chan struct{}), client: client, route: route, done: client.Done(), close: sync.OnceValue(closeLink)}
	close(link.ready)
	return link
}

// Ready waits until an agent has answered, or none can. Requests need not wait for it.
func (l *Link) Ready(ctx context.Context) error {
	select {
	case <-l.ready:
		return l.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *Link) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

// Do implements api.Caller. If the link is lost, Do closes it, so that no later caller takes it for live.
func (l *Link) Do(ctx context.Context, request api.Request, options api.CallOptions) (json.RawMessage, error) {
	result, err := send(ctx, l, func(client *api.Client) (json.RawMessage, error) { return client.Do(ctx, request, options) })
	if fault.CodeOf(err) == fault.CodeLinkLost {
		l.Close()
	}
	return result, err
}

// CloseIfSilent ends a remote link whose agent does not answer within limit.
// Keepalives would find the same, but only after many seconds.
func (l *Link) CloseIfSilent(ctx context.Context, limit time.Duration) {
	if l.Route().Transport == LocalTransport {
		return
	}
	asking, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _, err := api.Call(asking, l, api.MethodHello, api.None{}, api.CallOptions{}); err != nil && ctx.Err() == nil {
		l.Close()
	}
}

// Open makes a request whose stream carries raw bytes after the result.
func (l *Link) Open(ctx context.Context, request api.Request) (*api.Stream, error) {
	return l.OpenWatched(ctx, request, nil)
}

// OpenWatched is Open for a request that has events before its result.
func (l *Link) OpenWatched(ctx context.Context, request api.Request, watch api.Watcher) (*api.Stream, error) {
	return send(ctx, l, func(client *api.Client) (*api.Stream, error) { return client.OpenWatched(ctx, request, watch) })
}

// OpenEarly is Open, but returns without waiting for the result.
func (l *Link) OpenEarly(ctx context.Context, request api.Request) (*api.EarlyStream, error) {
	if err := l.Ready(ctx); err != nil {
		return nil, err
	}
	return l.client.OpenEarly(ctx, request)
}

// send sends the request before the agent has answered, to save a round trip.
func send[T any](ctx context.Context, l *Link, request func(*api.Client) (T, error)) (T, error) {
	var none T
	if !l.isReady() {
		result, err := request(l.first)
		if _, greetingErr := l.first.Greeting(ctx); err == nil || greetingErr == nil {
			<-l.ready // closes just after the greeting, and then Route is complete
			return result, err
		}
	}
	// Another agent is started only if the first command is known to have run none.
	if err := l.Ready(ctx); err != nil {
		return none, err
	}
	return request(l.client)
}

// Dial connects to a port on the machine's 127.0.0.1.
func (l *Link) Dial(ctx context.Context, port int) (api.Duplex, error) {
	if port < 1 || port > 65535 {
		return nil, fault.Errorf(fault.CodeUsage, "%d is not a port", port)
	}
	if l.conn != nil && !l.noForwarding.Load() {
		duplex, err := l.conn.Dial(ctx, port)
		if !errors.Is(err, transport.ErrNoForwarding) {
			return duplex, err
		}
		l.noForwarding.Store(true)
	}
	return openStream(ctx, l, api.MethodDial, api.DialParams{Port: port})
}

// Route is complete once Ready or a request has returned.
func (l *Link) Route() Route {
	if l.isReady() {
		return l.route
	}
	return Route{Route: l.conn.Route()}
}

// Done is closed when the link has ended, or has failed to start an agent.
func (l *Link) Done() <-chan struct{} { return l.done }

// Close ends the link. A remote link waits for nothing on the network; a local
// one waits for the agent to finish the changes that it has accepted.
func (l *Link) Close() error { return l.close() }
