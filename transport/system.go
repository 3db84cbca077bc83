package transport

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/tempdir"
	"alicectl/transport/sshconfig"
)

// statusSSHFailed is ssh's exit status for a failure of its own.
const statusSSHFailed = 255

// systemConn is a login held by an ssh master: ours, or the user's.
type systemConn struct {
	dialer *Dialer
	host   *sshconfig.Host
	route  Route
	// master and socket are unset for the user's master, which we never end.
	master *Process
	socket string

	lifetime   context.Context
	end        context.CancelFunc
	goroutines goroutineGroup
}

func newSystemConn(dialer *Dialer, host *sshconfig.Host, route Route, master *Process, socket string) *systemConn {
	c := &systemConn{dialer: dialer, host: host, route: route, master: master, socket: socket}
	c.lifetime, c.end = context.WithCancel(context.Background())
	if master != nil {
		c.goroutines.run(func() {
			release := tempdir.Keep(socket)
			_, _ = master.Wait(c.lifetime) // any exit ends the connection
			release()
			c.end()
			master.Close()
			_ = os.RemoveAll(filepath.Dir(socket)) // it holds nothing private
		})
	}
	return c
}

func (c *systemConn) Route() Route          { return c.route }
func (c *systemConn) Done() <-chan struct{} { return c.lifetime.Done() }

func (c *systemConn) Close() error {
	c.end()
	c.goroutines.wait()
	return nil
}

// failure is nil for as long as our master listens.
func (c *systemConn) failure() error {
	if _, err := os.Stat(c.socket); err != nil || c.lifetime.Err() != nil {
		return lost(c.route.Endpoint, "it has ended")
	}
	return nil
}

func (c *systemConn) Exec(ctx context.Context, command string) (*Process, error) {
	return c.client(ctx, nil, command)
}

func (c *systemConn) subsystem(ctx context.Context, name string) (*Process, error) {
	return c.client(ctx, []string{"-s"}, name)
}

// Dial never forwards, because ssh would need a process for each connection, and does not report whether it connected.
func (c *systemConn) Dial(context.Context, int) (api.Duplex, error) { return nil, ErrNoForwarding }

func (c *systemConn) Upload(ctx context.Context, path string, content *io.SectionReader) error {
	return upload(ctx, c, c.dialer.timing, path, content)
}

func (c *systemConn) client(ctx context.Context, flags []string, command string) (*Process, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if c.lifetime.Err() != nil {
		return nil, lost(c.route.Endpoint, "it has ended")
	}
	// If the user's master has no room, ssh makes a connection of its own, as it would for the user.
	flags = append(flags, options("ControlMaster=no", "BatchMode=yes")...)
	if c.master != nil {
		flags = append(flags, "-S", c.socket, "-o", "ProxyCommand=false")
	}
	environ := c.dialer.resolver.Environ
	process, err := spawn(environ.With("SSH_ASKPASS_REQUIRE=never"), c.classifyExit,
		environ.SSH(), slices.Concat(flags, c.dialer.sshArgs(c.host), []string{command})...)
	if err != nil {
		return nil, fault.Wrap(err, "running ssh")
	}
	c.goroutines.run(func() {
		select {
		case <-process.closed:
		case <-c.lifetime.Done():
			process.stop()
			process.stdin.Close()
		}
	})
	return process, nil
}

// classifyExit tells ssh's own failure from the command's.
func (c *systemConn) classifyExit(status int, stderr string) error {
	switch {
	case status >= 0 && status != statusSSHFailed:
		return nil
	case status == statusSSHFailed && strings.Contains(stderr, "Session open refused by peer") && c.master != nil:
		return noSession(c.route.Endpoint, "open failed")
	default:
		return lost(c.route.Endpoint, cmp.Or(strings.TrimSpace(stderr), "it was cut, or stopped answering"))
	}
}
