package transport

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/transport/sshconfig"
)

const (
	// maxHandshakes stays below the ten logins in progress at which sshd starts to drop more.
	maxHandshakes = 8
	// maxAttempts bounds the logins that one Dial tries when the server drops them.
	maxAttempts = 5
)

// Dialer opens connections. It is safe for concurrent use. Its connections share jump hosts and remembered secrets, and ask
// the user one question at a time.
type Dialer struct {
	resolver sshconfig.Resolver
	timing   Timing
	prompts  *promptQueue
	keyring  keyring

	nativeJumps bastions[*nativeConn]
	systemJumps bastions[*systemConn]

	watching        sync.Mutex
	watch           api.Watcher
	warnNoSSH       sync.Once
	limitsMutex     sync.Mutex
	handshakeLimits map[string]semaphore
}

// NewDialer makes a Dialer. It does no I/O.
func NewDialer(options Options) *Dialer {
	return &Dialer{
		resolver:        sshconfig.Resolver{Environ: options.Environ, ConfigFile: options.ConfigFile},
		timing:          options.Timing.withDefaults(),
		prompts:         newPromptQueue(),
		watch:           options.Watch,
		handshakeLimits: map[string]semaphore{},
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

// Dial logs in. It tries again only if the server drops the attempt.
func (d *Dialer) Dial(ctx context.Context, target Target, prompter Prompter) (Conn, error) {
	path, err := d.resolvePath(ctx, target)
	if err != nil {
		return nil, err
	}
	reason, err := d.reasonForSystem(ctx, path)
	if err != nil {
		return nil, err
	}
	if reason == "" {
		conn, err := d.dialNative(ctx, path, prompter)
		if err == nil {
			return conn, nil
		}
		unsupported, found := errors.AsType[*needsOpenSSH](err)
		if !found || d.resolver.Environ.SSH() == "" {
			return nil, err
		}
		reason = unsupported.reason
	}
	return d.dialSystem(ctx, path, prompter, reason)
}

// reasonForSystem says why the ssh program must be used, as far as the configuration alone shows.
func (d *Dialer) reasonForSystem(ctx context.Context, path path) (string, error) {
	switch choice := d.resolver.Environ.Get("ALICECTL_SSH"); choice {
	case "system":
		return "ALICECTL_SSH=system", nil
	case "", "auto":
	default:
		return "", fault.Errorf(fault.CodeSSHConfig, "ALICECTL_SSH is %q", choice).WithHint("set it to system or auto, or unset it")
	}
	for _, host := range path {
		if host.OnlyOpenSSH != "" {
			return "the setting " + host.OnlyOpenSSH, nil
		}
		if d.hasMaster(ctx, host) {
			return "the ControlMaster of " + host.Query.Host, nil
		}
	}
	return "", nil
}

// retryLogin runs a login until it succeeds, is refused, or has used its attempts. At most maxHandshakes attempts run at
// once for one server.
func retryLogin[C any](ctx context.Context, d *Dialer, server string, connectionAttempts int, attempt func() (C, error)) (C, error) {
	limit, attempts := d.handshakeLimit(server), 0
	conn, err := backoff.RetryWithData(func() (conn C, err error) {
		if err := limit.acquire(ctx); err != nil {
			return conn, backoff.Permanent(err)
		}
		defer limit.release()
		conn, err = attempt()
		attempts++
		if err == nil || errors.Is(err, errDropped) && attempts < maxAttempts ||
			errors.Is(err, errUnreachable) && attempts < connectionAttempts {
			return conn, err
		}
		return conn, backoff.Permanent(err)
	}, d.retryBackOff(ctx))
	if err != nil && ctx.Err() != nil {
		return conn, context.Cause(ctx)
	}
	return conn, err
}

// retryBackOff are jittered, and double up to ten times the first.
func (d *Dialer) retryBackOff(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(d.timing.Retry),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(10*d.timing.Retry),
		backoff.WithMaxElapsedTime(time.Duration(0)),
	), ctx)
}

func (d *Dialer) handshakeLimit(name string) semaphore {
	d.limitsMutex.Lock()
	defer d.limitsMutex.Unlock()
	if d.handshakeLimits[name] == nil {
		d.handshakeLimits[name] = make(semaphore, maxHandshakes)
	}
	return d.handshakeLimits[name]
}

func (d *Dialer) notice(hint, format string, args ...any) {
	d.watching.Lock()
	defer d.watching.Unlock()
	d.watch.Notice(fault.Advice{Hint: hint}, format, args...)
}
