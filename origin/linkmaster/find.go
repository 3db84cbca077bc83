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

// quickProvenance leaves out Settings, because finding those means running ssh.
func (p Program) quickProvenance(dialer *transport.Dialer, builds *link.Builds) Provenance {
	return Provenance{Program: digest(p.Build.Version + " " + p.Build.Identity + " " + builds.Stamp()), Written: digest(dialer.Inputs())}
}

// provenance is that of a link to target that this program would make now.
func (p Program) provenance(
	ctx context.Context, dialer *transport.Dialer, builds *link.Builds, target transport.Target,
) (_ Provenance, err error) {
	now := p.quickProvenance(dialer, builds)
	now.Settings, err = dialer.Fingerprint(ctx, target)
	return now, err
}

// Options describe the command that uses masters.
type Options struct {
	Program
	// Root is the Supervisor root, and TempDir is TMPDIR.
	Root, TempDir string
	// SSHConfig and LoginsDir are what Dialer was given.
	SSHConfig, LoginsDir string
	Dialer               *transport.Dialer
	Builds               *link.Builds
}

// Masters finds, starts and ends the masters of one Supervisor root. It is safe for concurrent use.
type Masters struct {
	options Options
	sockets sockets
	// asking lets only one master at a time ask the user a question.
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

// Find returns the link kept for target, or nil. It also returns the idle time of the master that it found, even an unusable
// one, for a replacement to inherit. An idle other than zero becomes the link's new idle time.
func (m *Masters) Find(ctx context.Context, target transport.Target, idle time.Duration) (found *Found, previousIdle time.Duration) {
	master := m.connect(ctx, m.sockets.of(target))
	if master == nil {
		return nil, 0
	}
	state := master.state
	isCurrent := sync.OnceValue(func() bool {
		settings, err := m.options.Dialer.Fingerprint(ctx, target)
		if err == nil && settings != state.Made.Settings {
			master.socket.release()
		}
		return err == nil && settings == state.Made.Settings // a new login will report err
	})
	now := m.options.quickProvenance(m.options.Dialer, m.options.Builds)
	// If the user's files are unchanged, the slower check with ssh -G can run later, during the first request.
	if now.Program != state.Made.Program || (now.Written != state.Made.Written && !isCurrent()) {
		master.Close()
		return nil, state.Idle
	}
	kept := m.use(ctx, master, idle)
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

// answers reports whether the agent behind a kept link responds. A silent link is not ended, because it may be only slow and
// may have cost a one-time code. A new master takes its socket, and keepalives end it if it is really frozen.
func answers(ctx context.Context, kept *link.Link) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	hello, err := api.Call(ctx, kept, api.MethodHello, api.None{}, api.CallOptions{})
	return err == nil && !hello.Removed
}

// IsUnfit waits for the check, and reports whether the link is dead or out of date, in which case it has been closed. It
// returns false for a nil Found, and true if ctx ends first.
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
