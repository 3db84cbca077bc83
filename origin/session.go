package origin

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
)

// Session is one login on a machine. Unlike the Origin's own methods it never
// dials again, so what it has learnt is true of the connections that it makes.
// Two Lines are equal if they are the same login.
type Session struct{ link *link.Link }

// Line is the live login on a machine, which is made if there is none.
func (o *Origin) Line(ctx context.Context, machine Machine, watch api.Watcher) (Session, error) {
	agent, err := o.linkTo(ctx, machine, watch)
	if err == nil {
		err = agent.Ready(ctx)
	}
	if err != nil {
		return Session{}, err
	}
	return Session{link: agent}, nil
}

// Status says what a project's Runtime is doing.
func (l Session) Status(ctx context.Context, selection api.Selection, wait time.Duration) (api.StatusResult, error) {
	result, err := api.Call(ctx, l.link, api.MethodStatus, api.StatusParams{Selection: selection, Wait: wait}, api.CallOptions{})
	if fault.CodeOf(err) == fault.CodeLinkLost {
		l.link.Close() // so that the next caller cannot take it for live
	}
	return result, err
}

// Dial connects to a port on the machine's 127.0.0.1.
func (l Session) Dial(ctx context.Context, port int) (api.Duplex, error) {
	return l.link.Dial(ctx, port)
}

// DropIfSilent ends a remote login whose agent does not answer within limit.
// Keepalives would find the same, but only after many seconds.
func (l Session) DropIfSilent(ctx context.Context, limit time.Duration) {
	if l.Transport() == link.LocalTransport {
		return
	}
	asking, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _, err := api.Call(asking, l.link, api.MethodHello, api.None{}, api.CallOptions{}); err != nil && ctx.Err() == nil {
		l.link.Close()
	}
}

// Transport is how the machine was reached: local, ssh or system-ssh.
func (l Session) Transport() string { return l.link.Route().Transport }

// Done is closed when the login has ended. That of the zero Line never is.
func (l Session) Done() <-chan struct{} {
	if l.link == nil {
		return nil
	}
	return l.link.Done()
}

// IsRefusal reports whether the way to a machine is barred until someone acts.
// Trying again soon would not help, and may get the user's address banned.
func IsRefusal(err error) bool { return isLinkFault(err) && !isTransient(err) }

// IsOutage reports whether the way to a machine is broken for now.
func IsOutage(err error) bool { return isTransient(err) }
