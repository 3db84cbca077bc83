package transport_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func TestOneKnownKeyOfSeveralIsNoMismatch(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		rsaKey := filepath.Join(t.TempDir(), "host_rsa")
		keygen(t, "-t", "rsa", "-b", "2048", "-N", "", "-f", rsaKey)
		box := sshd.Start(t, sshd.Options{Config: []string{"HostKey " + rsaKey}})
		for _, known := range []string{box.HostKeyFile, rsaKey} {
			write(t, box.KnownHostsFile, fmt.Sprintf("[127.0.0.1]:%d %s", box.Port, read(known+".pub")))
			newFixture(t, kind, box.HostBlock("box")).reach(t, "box", nil)
		}
	})
}

func TestMalformedKnownHostsLinesArePassedOver(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		onlyJunk := filepath.Join(t.TempDir(), "junk")
		write(t, onlyJunk, "two words\n")
		write(t, box.KnownHostsFile, "two words\n"+read(box.KnownHostsFile))
		newFixture(t, kind, box.HostBlock("box", "UserKnownHostsFile "+onlyJunk+" /no/such/file "+box.KnownHostsFile)).
			reach(t, "box", nil)
	})
}

func TestUnknownHostKeyIsAskedAboutOnceAndRecorded(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		want, fingerprint := read(box.KnownHostsFile), ssh.FingerprintSHA256(box.HostKey)
		must(t, os.Remove(box.KnownHostsFile))
		s := newFixture(t, kind, box.HostBlock("box"))

		wantError(t, s.failure(t, nil), fault.CodeHostKeyUnknown, fingerprint)
		wantError(t, s.failure(t, says("no")), fault.CodeHostKeyUnknown, fingerprint)
		if got := read(box.KnownHostsFile); got != "" || box.Connections() != 0 {
			t.Fatalf("after refusing: %d logins, and known_hosts has %q", box.Connections(), got)
		}

		ada := says("yes")
		s.reachAtOnce(t, ada, slices.Repeat([]string{"box"}, 3)...)
		ada.wantAsked(t, fingerprint)
		if got := read(box.KnownHostsFile); !strings.HasPrefix(got, want) {
			t.Errorf("known_hosts has %q, want %q", got, want)
		}
		s.reach(t, "box", nil)
	})
}

func TestStrictHostKeyChecking(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		write(t, box.KnownHostsFile, "")
		ada := says()
		wantError(t, newFixture(t, kind, box.HostBlock("box", "StrictHostKeyChecking yes")).failure(t, ada), fault.CodeHostKeyUnknown)
		wantError(t, newFixture(t, kind, box.HostBlock("box", "BatchMode yes")).failure(t, ada), fault.CodeHostKeyUnknown)

		newFixture(t, kind, box.HostBlock("box", "StrictHostKeyChecking accept-new", "HashKnownHosts yes")).reach(t, "box", ada)
		if got := read(box.KnownHostsFile); !strings.HasPrefix(got, "|1|") {
			t.Errorf("known_hosts has %q, want a hashed name", got)
		}
		newFixture(t, kind, box.HostBlock("box", "StrictHostKeyChecking yes")).reach(t, "box", ada)
		ada.wantAsked(t)
	})
}

func TestChangedOrRevokedHostKeyIsAHardStop(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		good, ada := read(box.KnownHostsFile), says()
		for _, checking := range []string{"ask", "no"} {
			s := newFixture(t, kind, box.HostBlock("box", "StrictHostKeyChecking "+checking))

			write(t, box.KnownHostsFile, fmt.Sprintf("# old\n[127.0.0.1]:%d %s", box.Port, read(newKey(t)+".pub")))
			wantError(t, s.failure(t, ada), fault.CodeHostKeyChanged, box.KnownHostsFile+":2", ssh.FingerprintSHA256(box.HostKey))

			write(t, box.KnownHostsFile, good+"\n@revoked * "+read(box.HostKeyFile+".pub"))
			wantError(t, s.failure(t, ada), fault.CodeHostKeyChanged, "revoked by "+box.KnownHostsFile+":3")
		}
		ada.wantAsked(t)
		if box.Connections() != 0 {
			t.Errorf("logged in %d times", box.Connections())
		}
	})
}

func TestHostCertificate(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		authority, hostKey := newKey(t), newKey(t)
		keygen(t, "-s", authority, "-h", "-I", "box", "-n", "box.test", hostKey+".pub")
		box := sshd.Start(t, sshd.Options{Config: []string{"HostKey " + hostKey, "HostCertificate " + hostKey + "-cert.pub"}})
		write(t, box.KnownHostsFile, "@cert-authority *.test "+read(authority+".pub"))
		newFixture(t, kind, box.HostBlock("box", "HostKeyAlias box.test")).reach(t, "box", nil)
		wantError(t, newFixture(t, kind, box.HostBlock("box", "HostKeyAlias other.test")).failure(t, nil), fault.CodeHostKeyUnknown)
	})
}

// ssh -G prints these two files just as it would print one with a space in its name.
func TestChangedKeyIsSeenWhateverTheFilesAreCalled(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	spaced := filepath.Join(t.TempDir(), "my hosts")
	write(t, spaced, read(box.KnownHostsFile))
	newFixture(t, transport.Native, box.HostBlock("box", `UserKnownHostsFile "`+spaced+`"`)).reach(t, "box", nil)

	need.Program(t, "ssh")
	write(t, box.KnownHostsFile, fmt.Sprintf("[127.0.0.1]:%d %s", box.Port, read(newKey(t)+".pub")))
	for _, relative := range []string{"other", "more/hosts"} {
		s := newFixture(t, transport.Native,
			box.HostBlock("box", "StrictHostKeyChecking accept-new", "UserKnownHostsFile "+box.KnownHostsFile+" "+relative))
		wantError(t, s.failure(t, nil), fault.CodeHostKeyChanged, box.KnownHostsFile+":1")
	}
}

func TestNoNewKeyIsAcceptedWithoutAFileForIt(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		for _, checking := range []string{"ask", "accept-new"} {
			s := newFixture(t, kind, box.HostBlock("box", "UserKnownHostsFile none", "StrictHostKeyChecking "+checking))
			wantError(t, s.failure(t, says("yes")), fault.CodeHostKeyUnknown)
		}
		newFixture(t, kind, box.HostBlock("box", "UserKnownHostsFile none", "GlobalKnownHostsFile "+box.KnownHostsFile)).
			reach(t, "box", nil)
	})
}

func TestUnreadableFileDoesNotShutOutAKnownHost(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		newFixture(t, kind, box.HostBlock("box", "GlobalKnownHostsFile "+t.TempDir())).reach(t, "box", nil)
	})
}
