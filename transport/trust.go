package transport

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
	"alicectl/transport/hostkey"
	"alicectl/transport/sshconfig"
)

// checkHostKey follows known_hosts and StrictHostKeyChecking.
func (l *login) checkHostKey(ctx context.Context, known *hostkey.Known, key ssh.PublicKey) error {
	if l.keyAccepted.Load() { // another key in a later exchange: nobody is asked mid-connection
		return known.Check(key)
	}
	l.nextStep()
	err := known.Check(key)
	switch {
	case l.host.HostKeys.TrustLoopback && l.isLoopback():
		err = nil
	case fault.CodeOf(err) != fault.CodeHostKeyUnknown:
	case l.host.HostKeys.Checking == sshconfig.CheckStrict:
		err = fault.AsError(err).WithHint(
			"StrictHostKeyChecking is yes, so add the key to known_hosts once you have checked its fingerprint")
	case len(l.host.HostKeys.UserFiles) == 0:
		err = fault.AsError(err).WithHint(
			"UserKnownHostsFile is none, which rules out new keys; name a file there, or add the key to GlobalKnownHostsFile")
	case l.host.HostKeys.Checking == sshconfig.CheckAcceptNew:
		err = l.admit(key, func(string) (bool, error) { return true, nil })
	default:
		if asked := l.askAbout(ctx, key); !errors.Is(asked, errUnattended) {
			err = asked
		}
	}
	l.keyAccepted.Store(err == nil)
	if err == nil {
		l.attempt.reach(stageAuthenticating)
	}
	return err
}

func (l *login) isLoopback() bool {
	return l.path.isDirect() && l.host.HostKeys.Alias == "" && (l.host.HostName == "localhost" || net.ParseIP(l.host.HostName).IsLoopback())
}

func (l *login) askAbout(ctx context.Context, key ssh.PublicKey) error {
	return l.prompts.inTurn(ctx, func() error {
		return l.admit(key, func(name string) (bool, error) {
			return l.prompts.prompter.Confirm(ctx, fmt.Sprintf(
				"The host key of %s is not known.\nIts fingerprint is %s.\nTrust it and connect?", name, hostkey.Describe(key)))
		})
	})
}

// admit records a key if agree accepts it. It reads the files again, because another login may have recorded the key while
// this one waited to ask.
func (l *login) admit(key ssh.PublicKey, agree func(name string) (bool, error)) error {
	known, err := hostkey.Load(l.host)
	if err != nil {
		return err
	}
	verdict := known.Check(key)
	if fault.CodeOf(verdict) != fault.CodeHostKeyUnknown {
		return verdict
	}
	if agreed, err := agree(known.Name); err != nil {
		return fault.AsError(err)
	} else if !agreed {
		return verdict
	}
	if file, err := known.Record(key); err != nil {
		l.dialer.notice("make the known_hosts file writable, or the key will be unknown again next time",
			"the host key of %s could not be recorded: %v", known.Name, err)
	} else if file != "/dev/null" {
		l.dialer.notice("", "added the host key of %s (%s) to %s", known.Name, hostkey.Describe(key), file)
	}
	return nil
}
