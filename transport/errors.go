package transport

import (
	"errors"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// The two kinds of failed login that may be tried again. Any other is final.
var (
	errDropped     = errors.New("dropped the connection before the login")
	errUnreachable = errors.New("cannot be reached")
)

// needsOpenSSH ends a native login that the ssh program could go on with.
type needsOpenSSH struct{ reason string }

func (e *needsOpenSSH) Error() string { return e.reason + " needs OpenSSH's ssh" }

// unsupported has the code that the user meets if there is no ssh to turn to.
func unsupported(code fault.Code, reason string) error {
	return fault.Errorf(code, "%w", &needsOpenSSH{reason}).WithHint("install OpenSSH's client, or put it on the PATH")
}

func unreachable(at Endpoint, cause string) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s %w: %s", at.address(), errUnreachable, Excerpt(cause)).
		WithHint("check the address and the port, and that the machine is up and runs sshd")
}

func dropped(at Endpoint, cause string) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s %w: %s", at.address(), errDropped, Excerpt(cause)).
		WithHint("check that the port is sshd's; its log says if it is overloaded or turns this address away")
}

func timedOut(at Endpoint, limit time.Duration) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s did not answer within %v", at.address(), limit).
		WithHint("check that the machine is up; ConnectTimeout in the SSH configuration allows more time")
}

func refused(at Endpoint, why string) *fault.Error {
	return fault.Errorf(fault.CodeSSHAuth, "%s refused the login: %s", at.login(), why).
		WithHint("check the user name, and that one of your keys is in its authorized_keys")
}

const (
	hintUnattended = "run a command for this machine alone on a terminal, or load an authorized key into ssh-agent"
	hintPassword   = "check the user name and the password"
)

func noSession(at Endpoint, cause string) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s refused to open a session: %s", at.login(), Excerpt(cause)).
		WithHint("close other sessions on a shared connection, or raise MaxSessions in the machine's sshd_config")
}

func lost(at Endpoint, cause string) error {
	return fault.Errorf(fault.CodeLinkLost, "the connection to %s was lost: %s", at.login(), Excerpt(cause)).
		WithHint("check the network and the machine")
}

const (
	maxExcerpt = 400
	maxTail    = 8 << 10
)

// Excerpt makes what a machine or a program printed fit in an error: its end, on one printable line.
func Excerpt(text string) string {
	lines := strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == '\n' || r == '\r' })
	line := []rune(api.Printable(strings.Join(lines, "; ")))
	if len(line) > maxExcerpt {
		return "..." + string(line[len(line)-maxExcerpt:])
	}
	return string(line)
}

// tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	kept  []byte
	total int
}

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.total += len(data)
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-maxTail):]
	return len(data), nil
}

func (t *tail) String() string { return t.since(0) }

// mark is the present place in all that has been written.
func (t *tail) mark() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.total
}

// since is what is kept of the text after a mark.
func (t *tail) since(mark int) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.kept[max(0, len(t.kept)-(t.total-mark)):])
}
