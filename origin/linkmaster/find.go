package linkmaster

import (
	"context"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
	"alicectl/transport"
)

// Program is the alicectl that a process runs.
type Program struct {
	Environ    []string
	Executable string
	Build      api.Build
}

// glance is a Provenance without its Settings, which take a run of ssh to find.
func (p Program) glance(dialer *transport.Dialer, builds *link.Builds) Provenance {
	return Provenance{Program: digest(p.Build.Version + " " + p.Build.Identity + " " + builds.Stamp()), Written: digest(dialer.Inputs())}
}

// provenance is that of a link to target that this program would make now.
func (p Program) provenance(ctx context.Context, dialer *transport.Dialer, builds *link.Builds, target transport.Target) (_ Provenance, err error) {
	now := p.glance(dialer, builds)
	now.Settings, err = dialer.Fingerprint(ctx, target)
	return now, err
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

// Masters finds, starts and ends the keepers of one Supervisor root. It is safe for concurrent use.
type Masters struct {
	options Options
	sockets sockets
	// asking lets one of the keepers that are logging in have the user's attention.
	asking sync.Mutex
}

// New does no I/O.
func New(options Options) *Masters {
	return &Masters{options: options, sockets: socketsOf(options.TempDir, options.Root)}
}

// Found is a link that an earlier command left, and that is still being checked.
type Found struct {
	Link *link.Link
	// checked is closed once unfit is final.
	checked chan struct{}
	unfit   bool
}

// Find is the link kept for target, or nil, and how long one that stood there could be idle.
// An idle other than zero replaces that.
func (k *Masters) Find(ctx context.Context, target transport.Target, idle time.Duration) (found *Found, was time.Duration) {
	keeper := k.reach(ctx, k.sockets.of(target))
	if keeper == nil {
		return nil, 0
	}
	state := keeper.state
	isCurrent := sync.OnceValue(func() bool {
		settings, err := k.options.Dialer.Fingerprint(ctx, target)
		if err == nil && settings != state.Made.Settings {
			keeper.name.release()
		}
		return err == nil && settings == state.Made.Settings // a new login will report err
	})
	now := k.options.glance(k.options.Dialer, k.options.Builds)
	// While the user's files are as they were, ssh can be asked during the round trip.
	if now.Program != state.Made.Program || (now.Written != state.Made.Written && !isCurrent()) {
		keeper.Close()
		return nil, state.Idle
	}
	kept := k.use(ctx, keeper, idle)
	if kept == nil {
		return nil, state.Idle
	}
	found = &Found{Link: kept, checked: make(chan struct{})}
	go func() {
		defer close(found.checked)
		var asking sync.WaitGroup
		asking.Go(func() { isCurrent() })
		defer asking.Wait()
		if found.unfit = !answers(ctx, kept) || !isCurrent(); found.unfit {
			kept.Close()
		}
	}()
	return found, state.Idle
}

// answers leaves a silent link in place: it may be only slow, and have cost a one-time code.
// A new keeper takes its socket, and one that is really frozen ends by its keepalives.
func answers(ctx context.Context, kept *link.Link) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	hello, err := api.Call(ctx, kept, api.MethodHello, api.None{}, api.CallOptions{})
	return err == nil && !hello.Removed
}

// IsUnfit waits for the check, which ends with Link closed if that is dead or out of date.
// It is false of a nil Found, and true if ctx ends first.
func (f *Found) IsUnfit(ctx context.Context) bool {
	if f == nil {
		return false
	}
	select {
	case <-f.checked:
		return f.unfit
	case <-ctx.Done():
		return !f.hasPassed()
	}
}

func (f *Found) hasPassed() bool {
	select {
	case <-f.checked:
		return !f.unfit
	default:
		return false
	}
}
