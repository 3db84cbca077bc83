package linkmaster

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
)

// patience is how long a keeper, and then the agent behind it, has to answer.
// Misjudging a slow one costs a login, and disturbs no command that is using it.
const patience = 2 * time.Second

// knocks is how many times a socket may refuse or hang up before its keeper counts as dead.
// One that has just been replaced does the same, and the next knock then finds its successor.
const knocks = 8

// visit is a connection to a keeper, which stays for as long as it is open.
type visit struct {
	*api.Client
	state State
	name  tenancy
}

// reach returns nil if no keeper answers at socket, and removes what a dead or stopped one has left there.
func (k *Masters) reach(ctx context.Context, socket string) *visit {
	if checkPrivate(k.sockets.dir) != nil {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for knock := 1; ; knock++ {
		name, err := tenancyOf(socket)
		if err != nil {
			return nil
		}
		conn, err := new(net.Dialer).DialContext(asking, "unix", socket)
		if err == nil {
			if keeper := greet(asking, conn, name); keeper != nil {
				return keeper
			}
		} else if !errors.Is(err, syscall.ECONNREFUSED) {
			return nil
		}
		if ctx.Err() != nil {
			return nil
		}
		if asking.Err() != nil || knock == knocks {
			name.release()
			return nil
		}
	}
}

// greet closes conn and returns nil if no keeper answers on it.
func greet(ctx context.Context, conn net.Conn, name tenancy) *visit {
	client, err := api.NewClient(conn)
	if err != nil {
		conn.Close()
		return nil
	}
	state, err := api.Call(ctx, client, methodState, api.None{}, api.CallOptions{})
	if err != nil {
		client.Close()
		return nil
	}
	return &visit{Client: client, state: state, name: name}
}

// use makes a keeper's link ours, or ends the visit and returns nil.
func (k *Masters) use(ctx context.Context, keeper *visit, idle time.Duration) *link.Link {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := api.Call(ctx, keeper, methodUse, idle, api.CallOptions{}); err != nil {
		keeper.Close()
		return nil
	}
	return link.Shared(keeper.Client, keeper.state.Route, k.options.Dialer.Timing().Silence)
}
