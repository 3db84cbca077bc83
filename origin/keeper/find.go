package keeper

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
	"alicectl/transport"
)

// patience is how long a keeper, and then the agent behind it, has to answer.
// Misjudging a slow one costs a login, and disturbs no command that is using it.
const patience = 2 * time.Second

// Program is the alicectl that a process runs.
type Program struct {
	Environ    []string
	Executable string
	Build      api.Build
}

// fingerprint changes with the program, its agents, and the settings of the way to target.
func (p Program) fingerprint(ctx context.Context, dialer *transport.Dialer, builds *link.Builds, target transport.Target) (string, error) {
	settings, err := dialer.Fingerprint(ctx, target)
	return digest(p.Build.Version + " " + p.Build.Identity + " " + builds.Stamp() + settings), err
}

// Options describe the command that uses keepers.
type Options struct {
	Program
	// Root is the Supervisor root, and TempDir is TMPDIR.
	Root, TempDir string
	// SSHConfig is the file that Dialer was given.
	SSHConfig string
	Dialer    *transport.Dialer
	Builds    *link.Builds
}

// Keepers finds, starts and ends the keepers of one Supervisor root. It is safe for concurrent use.
type Keepers struct {
	options Options
	sockets sockets
	// asking lets one of the keepers that are logging in have the user's attention.
	asking sync.Mutex
}

// New does no I/O.
func New(options Options) *Keepers {
	return &Keepers{options: options, sockets: socketsOf(options.TempDir, options.Root)}
}

// reach returns nil if no keeper answers at socket, and removes what a dead or stopped one has left there.
func (k *Keepers) reach(ctx context.Context, socket string) (*api.Client, State) {
	if checkPrivate(k.sockets.dir) != nil {
		return nil, State{}
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(asking, "unix", socket)
	if err != nil {
		if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(socket)
		}
		return nil, State{}
	}
	client, err := api.NewClient(conn)
	if err != nil {
		conn.Close()
		return nil, State{}
	}
	state, err := api.Call(asking, client, methodState, api.None{}, api.CallOptions{})
	if err != nil {
		if client.Close(); ctx.Err() == nil {
			os.Remove(socket)
		}
		return nil, State{}
	}
	return client, state
}

// attach is the link kept for target, or nil. One that was made with another fingerprint is never
// used again. Either way, was is how long a link that stood there could be idle.
func (k *Keepers) attach(ctx context.Context, target transport.Target, idle time.Duration) (kept *link.Link, was time.Duration, err error) {
	socket := k.sockets.of(target)
	client, state := k.reach(ctx, socket)
	if client == nil {
		return nil, 0, nil
	}
	fingerprint, err := k.options.fingerprint(ctx, k.options.Dialer, k.options.Builds, target)
	if err != nil {
		client.Close()
		return nil, state.Idle, err
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if fingerprint == state.Fingerprint {
		if _, err := api.Call(asking, client, methodUse, idle, api.CallOptions{}); err == nil {
			return link.Shared(client, state.Route, k.options.Dialer.Timing().Silence), state.Idle, nil
		}
	}
	if client.Close(); ctx.Err() == nil {
		os.Remove(socket)
	}
	return nil, state.Idle, context.Cause(ctx)
}

// Found is a link that an earlier command left, and that may have died or frozen since.
type Found struct {
	Link *link.Link
	// probed is closed once dead is final.
	probed chan struct{}
	dead   bool
}

// Find is the link kept for target, or nil, and how long one that stood there could be idle.
// An idle other than zero replaces that. The link is probed meanwhile, and closed if it is dead.
func (k *Keepers) Find(ctx context.Context, target transport.Target, idle time.Duration) (found *Found, was time.Duration, err error) {
	kept, was, err := k.attach(ctx, target, idle)
	if kept == nil {
		return nil, was, err
	}
	found = &Found{Link: kept, probed: make(chan struct{})}
	probing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	go func() {
		defer close(found.probed)
		defer cancel()
		_, err := api.Call(probing, kept, api.MethodHello, api.None{}, api.CallOptions{})
		if found.dead = err != nil; !found.dead {
			return
		}
		// A keeper whose link has ended goes by itself, and a link that we have closed says nothing of it.
		if probing.Err() != nil {
			os.Remove(k.sockets.of(target))
		}
		kept.Close()
	}()
	return found, was, nil
}

// WasDead waits for the probe. It is false of a nil Found, and if ctx ends first.
func (f *Found) WasDead(ctx context.Context) bool {
	if f == nil {
		return false
	}
	select {
	case <-f.probed:
		return f.dead
	case <-ctx.Done():
		return false
	}
}

// State is that of the keeper for target, or nil.
func (k *Keepers) State(ctx context.Context, target transport.Target) *State {
	client, state := k.reach(ctx, k.sockets.of(target))
	if client == nil {
		return nil
	}
	client.Close()
	return &state
}

// End ends the link kept for target, and returns 1 if there was one.
func (k *Keepers) End(ctx context.Context, target transport.Target) int {
	return k.end(ctx, k.sockets.of(target))
}

// EndAll ends every kept link, and returns their number.
func (k *Keepers) EndAll(ctx context.Context) int { return k.end(ctx, k.sockets.all()...) }

func (k *Keepers) end(ctx context.Context, sockets ...string) int {
	var ended atomic.Int64
	var ending sync.WaitGroup
	for _, socket := range sockets {
		ending.Go(func() {
			client, _ := k.reach(ctx, socket)
			if client == nil {
				return
			}
			defer client.Close()
			os.Remove(socket) // which is enough, in time, if the rest fails
			asking, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			_, _ = api.Call(asking, client, methodEnd, api.None{}, api.CallOptions{}) // it may go before it answers
			ended.Add(1)
		})
	}
	ending.Wait()
	return int(ended.Load())
}
