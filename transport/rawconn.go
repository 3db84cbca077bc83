package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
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
	var dialer net.Dialer
	if l.host.BindAddress != "" {
		local, err := net.DefaultResolver.LookupIPAddr(ctx, l.host.BindAddress)
		if err != nil {
			return nil, fault.Errorf(fault.CodeSSHConfig, "BindAddress %s: %s", l.host.BindAddress, rootCause(err)).
				WithHint("give an address of this machine")
		}
		dialer.LocalAddr = &net.TCPAddr{IP: local[0].IP, Zone: local[0].Zone}
	}
	conn, err := dialer.DialContext(ctx, l.host.Network, l.at.address())
	if err != nil {
		return nil, unreachable(l.at, rootCause(err))
	}
	return &rawConn{ReadWriteCloser: conn}, nil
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
	return fault.Errorf(fault.CodeSSHUnavailable, "the ProxyCommand of %s failed: %s", host.Query.Host, Excerpt(output)).
		WithHint("run `ssh %s` to see whether it needs a login of its own first", host.Query.Host)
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

func (c *rawConn) Read(data []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(data)
	c.heard.Store(true)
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
