package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
	"alicectl/transport/hostkey"
	"alicectl/transport/sshconfig"
)

// login is one attempt to log in natively.
type login struct {
	dialer  *Dialer
	path    path
	host    *sshconfig.Host
	at      Endpoint
	attempt *attempt
	clock   *deadline
	prompts *loginPrompts
	// keyAccepted is set once the host key has been judged.
	keyAccepted atomic.Bool
	// agentWasCutOff is set if the login ended while it waited for ssh-agent, and not for the server.
	agentWasCutOff atomic.Bool
}

func (d *Dialer) dialNative(ctx context.Context, path path, who caller) (*nativeConn, error) {
	var via *nativeConn
	if jumps := path.jumps(); len(jumps) > 0 {
		var err error
		via, err = d.nativeJumps.lastHop(ctx, jumps, who, func() (*nativeConn, error) { return d.dialNative(ctx, jumps, who) })
		if err != nil {
			return nil, err
		}
	}
	return retryLogin(ctx, d, path, who, path.last().ConnectionAttempts, func(ctx context.Context, this *attempt) (*nativeConn, error) {
		// Another login may have found this out while this one waited for its turn.
		if reason := d.rememberedReason(ctx, path); reason != "" && d.resolver.Environ.SSH() != "" {
			return nil, unsupported(fault.CodeSSHConfig, reason)
		}
		l := &login{dialer: d, path: path, host: path.last(), at: endpointOf(path.last()), attempt: this}
		conn, err := l.run(ctx, via, who.prompter)
		if need, found := errors.AsType[*needsOpenSSH](err); found && this.stage() >= stageGreeted {
			need.server, need.keys = path.server(), keysDigest(ctx, path)
			d.remember(need, false)
		}
		return conn, err
	})
}

func (l *login) run(ctx context.Context, via *nativeConn, prompter Prompter) (*nativeConn, error) {
	d, path := l.dialer, l.path
	ctx, l.clock = withDeadline(ctx, cmp.Or(l.host.ConnectTimeout, d.timing.Connect), func(limit time.Duration) error { return timedOut(l.at, limit) })
	defer l.clock.stop()
	if l.host.Auth.BatchMode {
		prompter = nil
	}
	l.prompts = d.prompts.forLogin(prompter, l.clock)

	auth := &authenticator{login: l}
	config, err := l.clientConfig(ctx, auth)
	if err != nil {
		return nil, err
	}
	raw, err := l.openRawConn(ctx, via)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	auth.raw, raw.attempt = raw, l.attempt
	l.attempt.reach(stageConnected)
	defer raw.loggedIn()
	keepOpen := context.AfterFunc(ctx, func() { raw.Close() })
	conn, channels, requests, err := ssh.NewClientConn(raw, l.at.address(), config)
	if keepOpen() && err == nil {
		return newNativeConn(d, path, raw, ssh.NewClient(conn, channels, requests)), nil
	}
	raw.Close()
	if err == nil {
		_ = ssh.NewClient(conn, channels, requests).Wait() // lets its goroutines end
	}
	if l.agentWasCutOff.Load() && fault.CodeOf(context.Cause(ctx)) != fault.CodeCancelled {
		return nil, awaitsUser(l.at, "ssh-agent at "+l.host.Auth.AgentSocket+" did not answer").WithHint("unlock it, or approve its request")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err = l.explain(err, raw, auth); fault.CodeOf(err) == fault.CodeSSHAuth {
		l.prompts.forgetPasswords()
	}
	return nil, err
}

// nextStep restarts the deadline for a step after the key exchange. As in ssh, ConnectTimeout does not shorten these steps.
func (l *login) nextStep() { l.clock.allow(max(l.host.ConnectTimeout, l.dialer.timing.Connect)) }

func (l *login) clientConfig(ctx context.Context, auth *authenticator) (*ssh.ClientConfig, error) {
	known, err := hostkey.Load(l.host)
	if err != nil {
		return nil, err
	}
	secure, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	// Ed25519 first, so that the fingerprint shown is the one that ssh would show.
	hostKeys := append([]string{ssh.KeyAlgoED25519}, slices.DeleteFunc(secure.HostKeys, func(name string) bool {
		return name == ssh.KeyAlgoED25519
	})...)
	config := &ssh.ClientConfig{
		Config: ssh.Config{
			Ciphers:      permitted(l.host.Ciphers, secure.Ciphers, weak.Ciphers),
			KeyExchanges: permitted(l.host.KeyExchanges, secure.KeyExchanges, weak.KeyExchanges),
			MACs:         permitted(l.host.MACs, secure.MACs, weak.MACs),
		},
		User:              l.host.User,
		HostKeyAlgorithms: known.Prefer(permitted(l.host.HostKeys.Algorithms, hostKeys, weak.HostKeys)),
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return l.checkHostKey(ctx, known, key) },
		BannerCallback:    auth.noteBanner,
		AuthCallback:      func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) { return auth.next(ctx, state) },
	}
	if min(len(config.Ciphers), len(config.KeyExchanges), len(config.MACs), len(config.HostKeyAlgorithms)) == 0 {
		return nil, unsupported(fault.CodeSSHConfig, "the configured choice of algorithms")
	}
	return config, nil
}

// permitted keeps our own order, which puts first what is fast here. A weak algorithm must be asked for by name.
func permitted(configured, secure, weak []string) []string {
	if len(configured) == 0 {
		return secure
	}
	return slices.DeleteFunc(slices.Concat(secure, weak), func(name string) bool { return !slices.Contains(configured, name) })
}

// explain turns a failed handshake into its cause.
func (l *login) explain(err error, raw *rawConn, auth *authenticator) error {
	if known, found := errors.AsType[*fault.Error](err); found {
		if known.Code == fault.CodeLinkLost { // the link to the jump host
			return unreachable(l.at, known.Message)
		}
		return known
	}
	if mismatch, found := errors.AsType[*ssh.AlgorithmNegotiationError](err); found {
		return unsupported(fault.CodeSSHUnavailable,
			fmt.Sprintf("the server's %s (%s)", mismatch.What, Excerpt(strings.Join(mismatch.RequestedAlgorithms, ", "))))
	}
	text := strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")
	// The library's type for a disconnect message is not exported.
	if strings.HasPrefix(text, "ssh: disconnect") && l.keyAccepted.Load() {
		return auth.disconnected(text)
	}
	if output := raw.proxyStderr(); output != "" && !l.keyAccepted.Load() {
		return proxyFailure(l.host, output)
	}
	if words := turnedAway(raw.firstBytes()); words != "" && l.attempt.stage() < stageGreeted {
		return dropped(l.at, stageConnected, "it says "+words)
	}
	if errors.Is(err, io.EOF) {
		return dropped(l.at, l.attempt.stage(), "it closed the connection")
	}
	if _, isNetwork := errors.AsType[*net.OpError](err); isNetwork ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) {
		return dropped(l.at, l.attempt.stage(), rootCause(err))
	}
	failure := fault.Errorf(fault.CodeSSHUnavailable, "the SSH handshake with %s failed: %s", l.at.address(), Excerpt(text))
	if l.attempt.stage() < stageGreeted {
		return failure.WithHint("check that the port is sshd's")
	}
	return failure.WithHint("if `ssh %s` works, set ALICECTL_SSH=system", l.host.Query.Host)
}

// rootCause drops the layers that only repeat the address.
func rootCause(err error) string {
	if lookup, found := errors.AsType[*net.DNSError](err); found {
		if lookup.IsNotFound {
			return lookup.Err
		}
		return "the name could not be looked up: " + lookup.Err
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
