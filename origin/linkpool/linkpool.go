// Package linkpool holds one link to each machine that a process has reached. It replaces a link
// that has ended, reuses one that an earlier command kept open, and keeps one open if asked to.
package linkpool

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/origin/linkmaster"
	"alicectl/transport"
)

// Options describe the process that a Pool runs in.
type Options struct {
	linkmaster.Program
	// Root is the Supervisor root. Kept links are shared only within one root.
	Root string
	// SSHConfig is ssh's -F, or "".
	SSHConfig string
	// Keep is how long a link stays open for later commands. With nil, a link that is
	// already kept is used and no new one is kept. With zero, no kept link is used.
	Keep *time.Duration
	// ServeLocal runs this machine's agent on a pipe.
	ServeLocal func(pipe io.ReadWriteCloser) error
	// Prompter answers SSH's questions. Nil means that none can be asked.
	Prompter transport.Prompter
	// Watch receives the events that belong to no request, from any goroutine.
	Watch api.Watcher
	// ReadOnly makes every Host Unattended, NoUpload and Background, and refuses a host key that is not known.
	ReadOnly bool
}

// Host says which machine to reach, and how.
type Host struct {
	// Key is the machine's key, or "" if it is not registered. Name is for messages.
	Key, Name string
	Target    transport.Target
	// Unattended forbids questions, and NoUpload forbids putting an agent there.
	Unattended, NoUpload bool
	// Background is transport.Target.Background.
	Background bool
}

func (h Host) isLocal() bool { return h.Key == api.LocalMachine }

// Pool is safe for concurrent use.
type Pool struct {
	options Options
	dialer  *transport.Dialer
	builds  *link.Builds
	masters *linkmaster.Masters

	mu      sync.Mutex
	entries map[entryKey]*entry
}

// entryKey keeps links without an upload apart, because their agent may be of another build.
type entryKey struct {
	machine  string
	target   transport.Target
	noUpload bool
}

// entry holds the link to one machine.
type entry struct {
	// lock guards the fields below. Unlike a mutex, it can be waited for with a context.
	lock chan struct{}
	link *link.Link
	// kept is set if an earlier command left link open.
	kept *linkmaster.Found
	// keep is how long that link was to stay open. Its replacement inherits the time.
	keep time.Duration
}

// New does no I/O.
func New(options Options) *Pool {
	loginsDir := filepath.Join(options.Root, "alicectl", "logins")
	dialer := transport.NewDialer(transport.Options{
		Environ: options.Environ, ConfigFile: options.SSHConfig, LoginsDir: loginsDir, Watch: options.Watch,
		KnownKeysOnly: options.ReadOnly,
	})
	builds := link.NewBuilds(options.Executable)
	masters := linkmaster.New(linkmaster.Options{
		Program: options.Program, Root: options.Root, TempDir: api.Getenv(options.Environ, "TMPDIR"),
		SSHConfig: options.SSHConfig, LoginsDir: loginsDir, Dialer: dialer, Builds: builds,
	})
	return &Pool{options: options, dialer: dialer, builds: builds, masters: masters, entries: map[entryKey]*entry{}}
}

// Masters lists and ends the links that are kept open between commands.
func (p *Pool) Masters() *linkmaster.Masters { return p.masters }

// Get returns the live link to host, and makes one if there is none.
func (p *Pool) Get(ctx context.Context, host Host, watch api.Watcher) (*link.Link, error) {
	for {
		agent, kept, err := p.getUnchecked(ctx, host, watch)
		if !kept.IsUnfit(ctx) {
			return agent, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// Read calls request with the live link to host. The request must be safe to repeat: to save a round trip, it is
// sent on a kept link while that is still being checked. If the check fails, the reply and its events are
// discarded, and the request is sent again on a new link.
func (p *Pool) Read(ctx context.Context, host Host, watch api.Watcher, request func(*link.Link, api.Watcher) error) error {
	agent, kept, err := p.getUnchecked(ctx, host, watch)
	if err != nil {
		return err
	}
	err = request(agent, func(event api.Event) {
		if !kept.IsUnfit(ctx) {
			watch.Send(event)
		}
	})
	if !kept.IsUnfit(ctx) {
		return err
	}
	if agent, err = p.Get(ctx, host, watch); err != nil {
		return err
	}
	return request(agent, watch)
}

// Release ends the link to host. It is made again if it is needed after all.
func (p *Pool) Release(host Host) { p.entryFor(host).close() }

// Move hands the link to a host over to the machine that it is about to become. Any link under that machine's key is
// left from one that was removed, and is ended.
func (p *Pool) Move(from, to Host) {
	source, destination := p.entryFor(from), p.entryFor(to)
	source.lock <- struct{}{}
	defer func() { <-source.lock }()
	destination.lock <- struct{}{}
	defer func() { <-destination.lock }()
	if destination.link != nil {
		destination.link.Close()
	}
	destination.link, destination.kept, destination.keep = source.link, source.kept, source.keep
	source.link, source.kept = nil, nil
}

// Close ends every link. It waits for a change on this machine to finish; one on another machine goes on.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, entry := range p.entries {
		closing.Go(entry.close)
	}
	closing.Wait()
	p.dialer.Close()
}

func (p *Pool) entryFor(host Host) *entry {
	key := entryKey{machine: host.Key, target: host.Target, noUpload: (host.NoUpload || p.options.ReadOnly) && !host.isLocal()}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries[key] == nil {
		p.entries[key] = &entry{lock: make(chan struct{}, 1)}
	}
	return p.entries[key]
}

// getUnchecked may return a kept link whose check has not finished.
func (p *Pool) getUnchecked(ctx context.Context, host Host, watch api.Watcher) (*link.Link, *linkmaster.Found, error) {
	entry := p.entryFor(host)
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	if entry.link != nil {
		select {
		case <-entry.link.Done():
			entry.link.Close()
		default:
			return entry.link, entry.kept, nil
		}
	}
	var err error
	if host.isLocal() {
		entry.link, err = link.Local(p.options.ServeLocal)
		return entry.link, nil, err
	}
	p.findKept(ctx, host, entry)
	if entry.link == nil {
		entry.link, err = p.logIn(ctx, host, entry.keep, watch)
	}
	return entry.link, entry.kept, err
}

// findKept puts a kept link in the entry, or empties it. It does not look again just after a kept link failed its check.
func (p *Pool) findKept(ctx context.Context, host Host, entry *entry) {
	lastFailedCheck := entry.kept.IsUnfit(ctx)
	entry.link, entry.kept = nil, nil
	var requested, inherited time.Duration
	if p.options.Keep != nil {
		requested = *p.options.Keep
	}
	if lastFailedCheck {
		inherited = entry.keep
	} else if requested > 0 || p.options.Keep == nil {
		entry.kept, inherited = p.masters.Find(ctx, host.Target, requested)
	}
	if entry.kept != nil {
		entry.link = entry.kept.Link
	}
	entry.keep = cmp.Or(requested, inherited)
}

// logIn makes a new link. Unless keep is zero, a link master holds it.
func (p *Pool) logIn(ctx context.Context, host Host, keep time.Duration, watch api.Watcher) (*link.Link, error) {
	watch.Stage("connecting to %s", host.Name)
	if p.options.ReadOnly {
		host.Unattended, host.NoUpload, host.Background = true, true, true
	}
	options := link.Options{Dialer: p.dialer, Builds: p.builds, NoUpload: host.NoUpload, Watch: watch}
	host.Target.Background = host.Background
	if !host.Unattended {
		options.Prompter = p.options.Prompter
	}
	// Without an upload the agent may be of another build, which later commands must not get.
	if keep > 0 && !host.NoUpload {
		kept, err := p.masters.Start(ctx, host.Target, keep, options.Prompter, watch)
		if !errors.Is(err, linkmaster.ErrCannotKeep) {
			return kept, err
		}
		p.options.Watch.Notice(fault.AsError(err).Advice, "%s: %v", host.Name, err)
	}
	return link.Remote(ctx, host.Target, options)
}

func (e *entry) close() {
	e.lock <- struct{}{}
	defer func() { <-e.lock }()
	if e.link != nil {
		e.link.Close()
		e.link, e.kept = nil, nil
	}
}
