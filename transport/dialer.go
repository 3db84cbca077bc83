package transport

import (
	"context"
	"errors"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/transport/logins"
	"alicectl/transport/sshconfig"
)

// Dialer opens connections. It is safe for concurrent use. Its connections share jump hosts and remembered secrets, and ask
// the user one question at a time.
type Dialer struct {
	resolver sshconfig.Resolver
	timing   Timing
	prompts  *promptQueue
	keyring  keyring
	// knownKeysOnly is Options.KnownKeysOnly.
	knownKeysOnly bool

	nativeJumps bastions[*nativeConn]
	systemJumps bastions[*systemConn]

	logins     *logins.Store
	gatesMutex sync.Mutex
	gates      map[string]*gate

	watching  sync.Mutex
	watch     api.Watcher
	warnNoSSH sync.Once
}

// NewDialer makes a Dialer. It does no I/O.
func NewDialer(options Options) *Dialer {
	return &Dialer{
		resolver: sshconfig.Resolver{Environ: options.Environ, ConfigFile: options.ConfigFile},
		timing:   options.Timing.withDefaults(),
		prompts:  newPromptQueue(),
		watch:    options.Watch,
		logins:   logins.NewStore(options.LoginsDir),
		gates:    map[string]*gate{},

		knownKeysOnly: options.KnownKeysOnly,
	}
}

// Timing is the Dialer's deadlines, with the defaults filled in.
func (d *Dialer) Timing() Timing { return d.timing }

// Close ends the shared connections to jump hosts, and with them any Conn that runs through one.
func (d *Dialer) Close() error {
	d.nativeJumps.close()
	d.systemJumps.close()
	return nil
}

// Dial logs in. It tries again only if the server drops the attempt, and waits first if one more failure
// would get this address turned away.
func (d *Dialer) Dial(ctx context.Context, target Target, prompter Prompter) (Conn, error) {
	path, err := d.resolvePath(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, host := range path {
		if d.knownKeysOnly && host.HostKeys.Checking == sshconfig.CheckAcceptNew {
			host.HostKeys.Checking = sshconfig.CheckAsk
		}
	}
	who := caller{prompter: prompter, background: target.Background}
	reason, err := d.reasonForSystem(ctx, path)
	if err != nil {
		return nil, err
	}
	if reason != "" {
		return d.dialSystem(ctx, path, who, reason)
	}
	native, err := d.dialNative(ctx, path, who)
	if err == nil {
		return native, nil
	}
	need, found := errors.AsType[*needsOpenSSH](err)
	if !found || d.resolver.Environ.SSH() == "" {
		return nil, err
	}
	conn, err := d.dialSystem(ctx, path, who, need.reason)
	if err == nil && need.server != "" {
		d.remember(need, true)
	}
	return conn, err
}

func (d *Dialer) notice(hint, format string, args ...any) {
	d.watching.Lock()
	defer d.watching.Unlock()
	d.watch.Notice(fault.Advice{Hint: hint}, format, args...)
}
