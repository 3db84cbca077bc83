// Package transport reaches a machine over SSH, wherever the user's own ssh
// would, and runs commands, opens ports and writes files there.
//
// It speaks SSH itself, following what ssh -G resolves. For what only OpenSSH
// can do, such as using a hardware key, it drives the ssh program instead.
// Either way the caller gets the same Conn and the same error codes.
package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"time"

	"alicectl/agent/api"
	"alicectl/transport/logins"
	"alicectl/transport/sshconfig"
)

// Target is a machine as the user names it.
type Target struct {
	// Destination is [user@]host or ssh://[user@]host[:port], where host may be an alias.
	Destination string
	// Port and IdentityFile, if set, are ssh's -p and -i.
	Port         int
	IdentityFile string
	// Background says that the user has not asked for this machine by name. If its logins keep being refused,
	// Dial then repeats the last refusal for a while instead of connecting.
	Background bool
}

// Prompter asks the user. Its text may come from a server and span lines, so
// it must be escaped. A Dialer asks one question at a time. With a nil
// Prompter nothing is asked.
type Prompter interface {
	Confirm(ctx context.Context, question string) (bool, error)
	Ask(ctx context.Context, prompt string, echo bool) (string, error)
}

// Options configure a Dialer.
type Options struct {
	// Environ is the user's environment. ALICECTL_SSH=system in it selects the ssh program.
	Environ []string
	// ConfigFile is ssh's -F.
	ConfigFile string
	// LoginsDir holds what is remembered of failed logins, for later commands. With "", only this Dialer remembers.
	LoginsDir string
	// KnownKeysOnly leaves a new host key to the Prompter, even under StrictHostKeyChecking accept-new. Without one, it is refused.
	KnownKeysOnly bool
	// Watch receives warnings as notices, one at a time, from any goroutine.
	Watch  api.Watcher
	Timing Timing
}

// Timing holds the deadlines. A zero field takes its default.
type Timing struct {
	// Connect bounds each step of a login, apart from the time that the user takes.
	Connect time.Duration
	// Silence is the longest that a frozen connection goes unnoticed.
	Silence time.Duration
	// Stall is how long an upload may make no progress, or a program on a live connection give no answer.
	Stall time.Duration
	// Retry is the first pause before another attempt.
	Retry time.Duration
	// Penalty is what a server is taken to charge for a failed login.
	Penalty time.Duration
}

func (t Timing) withDefaults() Timing {
	return Timing{
		Connect: cmp.Or(t.Connect, 15*time.Second),
		Silence: cmp.Or(t.Silence, 12*time.Second),
		Stall:   cmp.Or(t.Stall, time.Minute),
		Retry:   cmp.Or(t.Retry, 100*time.Millisecond),
		Penalty: cmp.Or(t.Penalty, logins.Penalty),
	}
}

// Conn is one login on a machine. It is safe for concurrent use. A context
// bounds only the call that it is given to, not what that call returns.
type Conn interface {
	// Exec hands a line to the user's login shell. Build it with Script.
	Exec(ctx context.Context, command string) (*Process, error)
	// Dial connects to a port on the machine's 127.0.0.1, or fails with ErrNoForwarding.
	Dial(ctx context.Context, port int) (api.Duplex, error)
	// Upload writes a file at an absolute path in an existing directory. A
	// failure may leave part of it there.
	Upload(ctx context.Context, path string, content *io.SectionReader) error
	Route() Route
	// Done is closed when the connection has ended.
	Done() <-chan struct{}
	// Close ends the connection and all on it, without waiting for the machine.
	Close() error
}

// ErrNoForwarding means that a connection carries no ports, so that their
// bytes must travel through a command.
var ErrNoForwarding = errors.New("this connection does not forward ports")

// The values of Route.Transport.
const (
	Native = "ssh"
	System = "system-ssh"
)

// Route says how a machine was reached.
type Route struct {
	Transport string `json:"transport"`
	// Reason says why the transport is System.
	Reason string `json:"reason,omitempty"`
	Endpoint
	// Hops are the jump hosts, nearest first.
	Hops []Endpoint `json:"hops,omitempty"`
	// Borrowed marks the user's own ControlMaster. Its keepalives are not ours
	// to set, so the caller must watch for a frozen link itself.
	Borrowed bool `json:"borrowed,omitempty"`
}

// Endpoint is an account on an SSH server.
type Endpoint struct {
	User string `json:"user,omitempty"`
	Host string `json:"host,omitempty"`
	Port int    `json:"port,omitempty"`
}

func endpointOf(host *sshconfig.Host) Endpoint {
	return Endpoint{User: host.User, Host: host.HostName, Port: host.Port}
}

func (e Endpoint) address() string { return net.JoinHostPort(e.Host, strconv.Itoa(e.Port)) }

func (e Endpoint) login() string {
	if e.Port == 22 {
		return e.User + "@" + e.Host
	}
	return e.User + "@" + e.address()
}
