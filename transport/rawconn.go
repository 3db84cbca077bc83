package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
	"alicectl/probe/nss"
	"alicectl/transport/sshconfig"
)

// rawConn is the byte stream under a native connection: TCP, a channel of a
// jump host, or a ProxyCommand. Closing it never waits for the network.
type rawConn struct {
	io.ReadWriteCloser
	// heard is set by any bytes from the server. A keepalive's answer may wait
	// behind bulk data, so it cannot be the only sign of life.
	heard atomic.Bool
	// failure is why the stream ended, and is set before the reader learns of it.
	failure atomic.Pointer[string]

	// attempt learns of the server's greeting, and first holds what the server has sent until then.
	attempt *attempt
	first   tail

	proxy   *Process
	askpass *askpass
}

func (l *login) openRawConn(ctx context.Context, via *nativeConn) (*rawConn, error) {
	switch {
	case via != nil:
		channel, err := via.forward(ctx, l.at.Host, l.at.Port)
		if refusal, found := errors.AsType[*ssh.OpenChannelError](err); found {
			if refusal.Reason == ssh.Prohibited {
				return nil, jumpProhibited(via.route.Endpoint, l.at)
			}
			return nil, unreachable(l.at, "from "+via.route.Host+", "+refusal.Message)
		} else if err != nil {
			return nil, unreachable(l.at, err.Error())
		}
		return &rawConn{ReadWriteCloser: via.pipeChannel(channel)}, nil
	case l.host.ProxyCommand != "":
		return l.startProxy(ctx)
	}
	return l.connect(ctx)
}

// connect makes a TCP connection from this computer.
func (l *login) connect(ctx context.Context) (*rawConn, error) {
	var dialer net.Dialer
	environ := l.dialer.resolver.Environ
	if l.host.BindAddress != "" {
		local, err := net.DefaultResolver.LookupIPAddr(ctx, l.host.BindAddress)
		if err != nil { // ssh asks the system's resolver, or says what is wrong
			return nil, unsupported(fault.CodeSSHConfig, "the BindAddress "+l.host.BindAddress+", which is not in DNS,")
		}
		dialer.LocalAddr = &net.TCPAddr{IP: local[0].IP, Zone: local[0].Zone}
	}
	conn, err := nss.System{Environ: environ.With()}.Dial(ctx, &dialer, l.host.Network, l.at.address())
	switch {
	case err == nil:
		return &rawConn{ReadWriteCloser: conn}, nil
	case environ.SSH() != "" && mayBeLocalNetworkPrivacy(runtime.GOOS, l.at.Host, rootCause(err)):
		// Apple's own ssh may be let through where we are not.
		return nil, unsupported(fault.CodeSSHUnavailable, "the Local Network permission of macOS")
	default:
		return nil, unreachableOn(l.path, rootCause(err))
	}
}

func jumpProhibited(jump, target Endpoint) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "the jump host %s does not allow forwarding to %s", jump.login(), target.address()).
		WithHint("look at AllowTcpForwarding and PermitOpen in its sshd_config")
}

// startProxy runs the user's own command with the user's own shell, as ssh does.
func (l *login) startProxy(ctx context.Context) (*rawConn, error) {
	helper, err := l.dialer.startAskpass(ctx, l.path, l.prompts)
	if err != nil {
		return nil, err
	}
	environ := l.dialer.resolver.Environ
	proxy, err := spawn(environ.With(helper.environ()...), nil,
		cmp.Or(environ.Get("SHELL"), "/bin/sh"), "-c", "exec "+l.host.ProxyCommand)
	if err != nil {
		helper.close()
		return nil, proxyFailure(l.host, err.Error())
	}
	return &rawConn{ReadWriteCloser: proxy, proxy: proxy, askpass: helper}, nil
}

// proxyFailure keeps the code of a refusal by an ssh that the proxy runs. It
// does not quote the command, which may hold a token.
func proxyFailure(host *sshconfig.Host, output string) error {
	if refusal := recogniseRefusal(host, output); refusal != nil {
		return fault.Wrap(refusal, "the ProxyCommand of %s", host.Query.Host)
	}
	failure := fault.Errorf(fault.CodeSSHUnavailable, "the ProxyCommand of %s failed: %s", host.Query.Host, Excerpt(output))
	if containsAny(strings.ToLower(output), "connection refused", "no route to host", "network is unreachable", "could not resolve") {
		return failure.WithHint("the command cannot make its own connection; check the addresses that it is given")
	}
	if strings.Contains(output, ": not found") || strings.Contains(output, "command not found") {
		return failure.WithHint("install the program that it runs, or put that on the PATH")
	}
	return failure.WithHint("run `ssh %s` to see whether it needs a login of its own first", host.Query.Host)
}

// loggedIn releases what was needed only for the login.
func (c *rawConn) loggedIn() {
	if c.askpass != nil {
		c.askpass.close()
	}
}

// proxyStderr is what a ProxyCommand has printed to standard error.
func (c *rawConn) proxyStderr() string {
	if c.proxy == nil {
		return ""
	}
	return c.proxy.Stderr()
}

func (c *rawConn) firstBytes() string { return c.first.String() }

func (c *rawConn) Read(data []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(data)
	c.heard.Store(true)
	if c.attempt.stage() < stageGreeted {
		_, _ = c.first.Write(data[:n]) // it cannot fail
		if bytes.HasSuffix(data[:n], []byte("\n")) && strings.Contains("\n"+c.firstBytes(), "\nSSH-") {
			c.attempt.reach(stageGreeted)
		}
	}
	if errors.Is(err, io.EOF) {
		c.fail("the other side closed it")
	} else if err != nil {
		c.fail(rootCause(err))
	}
	return n, err
}

func (c *rawConn) Write(data []byte) (int, error) {
	n, err := c.ReadWriteCloser.Write(data)
	if err == nil {
		return n, nil
	}
	c.fail(rootCause(err))
	if c.proxy != nil {
		return n, io.ErrClosedPipe
	}
	return n, err
}

func (c *rawConn) fail(why string) { c.failure.CompareAndSwap(nil, &why) }

// The library wants a net.Conn, and uses no more of it than this.

func (*rawConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*rawConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*rawConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*rawConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*rawConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
