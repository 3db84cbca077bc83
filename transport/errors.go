package transport

import (
	"errors"
	"runtime"
	"time"

	"alicectl/agent/api/fault"
)

// The two kinds of failed login that may be tried again. Any other is final.
var (
	errDropped     = errors.New("dropped the connection before the login")
	errUnreachable = errors.New("cannot be reached")
)

var (
	// errNoAlgorithm is a handshake that fails until a configuration is changed.
	errNoAlgorithm = errors.New("has no algorithm in common with ssh")
	// errAwaitsUser is a login that ran out of time on this side, and not at the server.
	errAwaitsUser = errors.New("was not approved in time")
)

// needsOpenSSH ends a native login that the ssh program could go on with.
type needsOpenSSH struct {
	reason string
	// server and keys are set if finding this out has cost a failed login there.
	server, keys string
}

func (e *needsOpenSSH) Error() string { return e.reason + " needs OpenSSH's ssh" }

// unsupported has the code that the user meets if there is no ssh to turn to.
func unsupported(code fault.Code, reason string) error {
	return fault.Errorf(code, "%w", &needsOpenSSH{reason: reason}).WithHint("install OpenSSH's client, or put it on the PATH")
}

func unreachable(at Endpoint, cause string) *fault.Error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s %w: %s", at.address(), errUnreachable, Excerpt(cause)).
		WithHint("%s", unreachableHint(cause))
}

// unreachableOn is unreachable for the end of a path.
func unreachableOn(path path, cause string) error {
	failure := unreachable(endpointOf(path.last()), cause)
	if path.isDirect() && mayBeLocalNetworkPrivacy(runtime.GOOS, path.last().HostName, cause) {
		return failure.WithHint(hintLocalNetwork)
	}
	return failure
}

func dropped(at Endpoint, reached stage, cause string) error {
	failure := fault.Errorf(fault.CodeSSHUnavailable, "%s %w: %s", at.address(), errDropped, Excerpt(cause))
	switch {
	case turnedAway(cause) != "":
		return failure.WithHint(hintTurnedAway)
	case reached >= stageGreeted:
		return failure.WithHint("if the network is sound, the server's log says why it ended the login")
	default:
		return failure.WithHint("check that the port is sshd's; its log says if it is overloaded or turns this address away")
	}
}

func awaitsUser(at Endpoint, what string) *fault.Error {
	return fault.Errorf(fault.CodeSSHAuth, "the login to %s %w: %s", at.login(), errAwaitsUser, what)
}

func timedOut(at Endpoint, limit time.Duration) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s did not answer within %v", at.address(), limit).
		WithHint("check that the machine is up; ConnectTimeout in the SSH configuration allows more time")
}

func refused(at Endpoint, why string) *fault.Error {
	return fault.Errorf(fault.CodeSSHAuth, "%s refused the login: %s", at.login(), why).
		WithHint("check the user name, and that one of your keys is in its authorized_keys")
}

func noSession(at Endpoint, cause string) error {
	return fault.Errorf(fault.CodeSSHUnavailable, "%s refused to open a session: %s", at.login(), Excerpt(cause)).
		WithHint("close other sessions on a shared connection, or raise MaxSessions in the machine's sshd_config")
}

func lost(at Endpoint, cause string) error {
	return fault.Errorf(fault.CodeLinkLost, "the connection to %s was lost: %s", at.login(), Excerpt(cause)).
		WithHint("check the network and the machine")
}
