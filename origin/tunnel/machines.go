package tunnel

import (
	"context"
	"net"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
)

// Machines is all that a Controller needs from outside. It has no way to start, stop or create anything.
type Machines interface {
	// Login is the live session on a machine, which is made if there is none. Two results are equal if they are the same login.
	Login(ctx context.Context, machine origin.Machine, watch api.Watcher) (Session, error)
	MachineByKey(ctx context.Context, key string) (origin.Machine, error)
	// Listen takes a loopback port of this computer for a pinned target.
	Listen(ctx context.Context, target origin.Target) (net.Listener, Address, error)
	RememberPort(ctx context.Context, target origin.Target, port int) error
	SaveDefault(ctx context.Context, pair api.Pair) error
}

// Session is one login on a machine, as origin.Session describes it.
type Session interface {
	Status(ctx context.Context, selection api.Selection, wait time.Duration) (api.StatusResult, error)
	BuiltinKey(ctx context.Context, selection api.Selection) (string, error)
	Dial(ctx context.Context, port int) (api.Duplex, error)
	OpenWeb(ctx context.Context, params api.WebParams) (*api.EarlyStream, error)
	DropIfSilent(ctx context.Context, limit time.Duration)
	Transport() string
	Done() <-chan struct{}
}

// OriginMachines are the Machines that an Origin reaches.
type OriginMachines struct {
	*origin.Origin
	// PlainHost gives every target the host 127.0.0.1.
	PlainHost bool
}

// Login implements Machines.
func (m OriginMachines) Login(ctx context.Context, machine origin.Machine, watch api.Watcher) (Session, error) {
	session, err := m.Session(ctx, machine, watch)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// Listen implements Machines.
func (m OriginMachines) Listen(ctx context.Context, target origin.Target) (net.Listener, Address, error) {
	return listen(ctx, target, m.TargetPorts(), m.PlainHost)
}
