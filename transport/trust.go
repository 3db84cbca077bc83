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

// judgeHostKey follows known_hosts and StrictHostKeyChecking.
func (l *login) judgeHostKey(ctx context.Context, known *hostkey.Known, key ssh.PublicKey) error {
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
		err = fault.AsError(err).WithHint("StrictHostKeyChecking is yes, so add the key to known_hosts once you have checked its fingerprint")
	case len(l.host.HostKeys.UserFiles) == 0:
		err = fault.AsError(err).WithHint("UserKnownHostsFile is none, which rules out new keys; name a file there, or add the key to GlobalKnownHostsFile")
	case l.host.HostKeys.Checking == sshconfig.CheckAcceptNew:
		err = l.admit(key, func(string) (bool, error) { return true, nil })
	default:
		if asked := l.askAbout(ctx, key); !errors.Is(asked, errUnattended) {
			err = asked
		}
	}
	l.keyAccepted.Store(err == nil)
	return err
}

func (l *login) isLoopback() bool {
	direct := len(l.path) == 1 && l.host.ProxyCommand == ""
	return direct && l.host.HostKeys.Alias == "" && (l.host.HostName == "localhost" || net.ParseIP(l.host.HostName).IsLoopback())
}

func (l *login) askAbout(ctx context.Context, key ssh.PublicKey) error {
	return l.interview.inTurn(ctx, func() error {
		return l.admit(key, func(name string) (bool, error) {
			return l.interview.prompter.Confirm(ctx, fmt.Sprintf("The host key of %s is not known.\nIts fingerprint is %s.\nTrust it and connect?", name, hostkey.Describe(key)))
		})
	})
}

// admit records a key that is agreed to. It reads the files afresh, since
// another login may have settled the matter while this one waited its turn.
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
		l.dialer.notice("it will be unknown again next time", "the host key of %s could not be recorded: %v", known.Name, err)
	} else if file != "/dev/null" {
		l.dialer.notice("", "added the host key of %s (%s) to %s", known.Name, hostkey.Describe(key), file)
	}
	return nil
}
