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

// answerTimeout is how long a master, and then the agent behind it, has to answer. Taking a slow one for dead costs a login,
// and disturbs no command that is using it.
const answerTimeout = 2 * time.Second

// maxDials is how many times a socket may refuse or hang up before its master counts as dead. A master that has just been
// replaced does the same, and the next dial then finds its successor.
const maxDials = 8

// masterConn is a connection to a master. The master does not exit while one is open.
type masterConn struct {
	*api.Client
	state  State
	socket socketFile
}

// connect returns nil if no master answers at socket. It removes the socket of a dead or stopped one.
func (m *Masters) connect(ctx context.Context, socket string) *masterConn {
	if checkPrivate(m.sockets.dir) != nil {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		name, err := statSocket(socket)
		if err != nil {
			return nil
		}
		conn, err := new(net.Dialer).DialContext(asking, "unix", socket)
		if err == nil {
			if master := greet(asking, conn, name); master != nil {
				return master
			}
		} else if !errors.Is(err, syscall.ECONNREFUSED) {
			return nil
		}
		if ctx.Err() != nil {
			return nil
		}
		if asking.Err() != nil || attempt == maxDials {
			name.release()
			return nil
		}
	}
}

// greet closes conn and returns nil if no master answers on it.
func greet(ctx context.Context, conn net.Conn, name socketFile) *masterConn {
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
	return &masterConn{Client: client, state: state, socket: name}
}

// use starts using a master's link. If it cannot, it closes the connection and returns nil.
func (m *Masters) use(ctx context.Context, master *masterConn, idle time.Duration) *link.Link {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if _, err := api.Call(ctx, master, methodUse, idle, api.CallOptions{}); err != nil {
		master.Close()
		return nil
	}
	return link.Shared(master.Client, master.state.Route, m.options.Dialer.Timing().Silence)
}
