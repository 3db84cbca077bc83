package origin

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
)

// Session is one login on a machine. Unlike the Origin's own methods it never logs in again, so a status
// that it reads is true of the connections that it makes. Two Sessions are equal if they are the same login.
type Session struct{ link *link.Link }

// Session is the live login on a machine, which is made if there is none.
func (o *Origin) Session(ctx context.Context, machine Machine, watch api.Watcher) (Session, error) {
	agent, err := o.ReadyLink(ctx, machine, watch)
	return Session{link: agent}, err
}

// Status says what a project's Runtime is doing.
func (s Session) Status(ctx context.Context, selection api.Selection, wait time.Duration) (api.StatusResult, error) {
	return api.Call(ctx, s.link, api.MethodStatus, api.StatusParams{Selection: selection, Wait: wait}, api.CallOptions{})
}

// BuiltinKey is the key that admits requests to a project's built-in Runtime.
func (s Session) BuiltinKey(ctx context.Context, selection api.Selection) (string, error) {
	result, err := api.Call(ctx, s.link, api.MethodBuiltinKey, selection, api.CallOptions{})
	return result.Key, err
}

// Dial connects to a port on the machine's 127.0.0.1.
func (s Session) Dial(ctx context.Context, port int) (api.Duplex, error) {
	return s.link.Dial(ctx, port)
}

// OpenWeb connects to a Runtime's Web server by way of the agent. What it reads is compressed.
func (s Session) OpenWeb(ctx context.Context, params api.WebParams) (*api.EarlyStream, error) {
	request, err := api.NewRequest(api.MethodWeb, params)
	if err != nil {
		return nil, err
	}
	return s.link.OpenEarly(ctx, request)
}

// DropIfSilent ends a remote login whose agent does not answer within limit.
func (s Session) DropIfSilent(ctx context.Context, limit time.Duration) {
	s.link.CloseIfSilent(ctx, limit)
}

// Transport is how the machine was reached: local, ssh or system-ssh.
func (s Session) Transport() string { return s.link.Route().Transport }

// Done is closed when the login has ended. For the zero Session it is never closed.
func (s Session) Done() <-chan struct{} {
	if s.link == nil {
		return nil
	}
	return s.link.Done()
}
