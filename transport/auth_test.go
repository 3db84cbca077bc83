package transport_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"alicectl/agent/api/fault"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

// startAgent serves an ssh-agent that holds the keys in these files, and returns its socket.
func startAgent(t *testing.T, keyring agent.Agent, files ...string) string {
	t.Helper()
	for _, file := range files {
		key, err := ssh.ParseRawPrivateKey([]byte(read(file)))
		must(t, err)
		must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	}
	return serve(t, "unix", socketPath(t), func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) }).String()
}

func encrypt(t *testing.T, key, passphrase string, flags ...string) {
	t.Helper()
	keygen(t, append([]string{"-p", "-a", "1", "-P", "", "-N", passphrase, "-f", key}, flags...)...)
}

func TestAgentDoesNotHideTheConfiguredKey(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		socket := startAgent(t, agent.NewKeyring(), newKey(t))
		newFixture(t, kind, box.HostBlock("box", "IdentityAgent SSH_AUTH_SOCK"), withEnv("SSH_AUTH_SOCK="+socket)).reach(t, "box", nil)
		newFixture(t, kind, box.HostBlock("box", "IdentityAgent "+socket+"-gone")).reach(t, "box", nil)
	})
}

func TestAgentKeyFollowsAWrongFile(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		lines := []string{"IdentityFile " + newKey(t), "IdentityAgent " + startAgent(t, agent.NewKeyring(), box.IdentityFile)}
		newFixture(t, kind, box.HostBlock("box", lines...)).reach(t, "box", nil)
		wantError(t, newFixture(t, kind, box.HostBlock("box", append(lines, "IdentitiesOnly yes")...)).
			failure(t, nil), fault.CodeSSHAuth, "publickey")
	})
}

func TestCrowdedAgent(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{OpenSSH: true})
		var keys []string
		for range 7 {
			keys = append(keys, newKey(t))
		}
		crowded := "IdentityAgent " + startAgent(t, agent.NewKeyring(), append(keys, box.IdentityFile)...)
		newFixture(t, kind, box.HostBlock("box", crowded, "IdentitiesOnly yes")).reach(t, "box", nil)
		// Password managers have users select a key by its public half.
		newFixture(t, kind, box.HostBlock("box", crowded, "IdentitiesOnly yes", "IdentityFile "+box.IdentityFile+".pub")).
			reach(t, "box", nil)
		wantError(t, newFixture(t, kind, box.HostBlock("box", crowded, "IdentityFile "+keys[0])).
			failure(t, nil), fault.CodeSSHAuth, "Too many", "IdentitiesOnly")
	})
}

// decliningAgent lists keys, and signs with none.
type decliningAgent struct{ agent.Agent }

func (decliningAgent) Sign(ssh.PublicKey, []byte) (*ssh.Signature, error) {
	return nil, errors.New("declined")
}

func TestAgentThatDeclinesIsPassedOver(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box, held := sshd.Start(t, sshd.Options{}), newKey(t)
		write(t, box.AuthorizedKeysFile, read(box.AuthorizedKeysFile)+read(held+".pub"))
		socket := startAgent(t, decliningAgent{agent.NewKeyring()}, held)
		newFixture(t, kind, box.HostBlock("box", "IdentityAgent "+socket,
			"IdentityFile "+held+".pub", "IdentityFile "+box.IdentityFile)).reach(t, "box", nil)
	})
}

func TestSilentAgentIsBlamedAndNotTheServer(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	socket := serve(t, "unix", socketPath(t), func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }).String()
	s := newFixture(t, transport.Native, box.HostBlock("box", "IdentityAgent "+socket), func(options *transport.Options) {
		options.Timing.Connect = 2 * time.Second
	})
	wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "ssh-agent at "+socket+" did not answer")
}

func TestEncryptedKey(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		const passphrase = `o"pen $(sesame) \ 'now'`
		box := sshd.Start(t, sshd.Options{})
		socket := startAgent(t, agent.NewKeyring(), box.IdentityFile)
		encrypt(t, box.IdentityFile, passphrase)

		ada := says()
		newFixture(t, kind, box.HostBlock("box", "IdentityAgent "+socket, "IdentitiesOnly yes")).reach(t, "box", ada)
		ada.wantAsked(t)

		proxy := shape.Start(t, box.Address(), 0)
		s := newFixture(t, kind, box.HostBlock("box", box.Via(proxy.Port)...))
		wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "ssh-agent")
		if proxy.Accepted() != 1 {
			t.Errorf("a refusal took %d connections", proxy.Accepted())
		}

		ada = says("wrong", passphrase)
		s.reachAtOnce(t, ada, slices.Repeat([]string{"box"}, 4)...)
		ada.wantAsked(t, box.IdentityFile, box.IdentityFile)
		s.reach(t, "box", nil)
	})
}

func TestPassphraseIsNotAskedForAKeyThatWouldBeRefused(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box, other, ada := sshd.Start(t, sshd.Options{}), newKey(t), says()
		encrypt(t, other, "unused")
		wantError(t, newFixture(t, kind, box.HostBlock("box", "IdentityFile "+other)).
			failure(t, ada), fault.CodeSSHAuth, box.User+"@127.0.0.1")
		ada.wantAsked(t)
	})
}

func TestKeyTypesAndCertificates(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		authority, rsaKey := newKey(t), filepath.Join(t.TempDir(), "a key")
		box := sshd.Start(t, sshd.Options{Config: []string{"TrustedUserCAKeys " + authority + ".pub"}})
		keygen(t, "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", rsaKey)
		identity := `IdentityFile "` + rsaKey + `"`
		s := newFixture(t, kind, box.HostBlock("box", identity))
		wantError(t, s.failure(t, nil), fault.CodeSSHAuth)

		keygen(t, "-s", authority, "-I", "ada", "-n", box.User, rsaKey+".pub")
		s.reach(t, "box", nil)

		elsewhere := filepath.Join(t.TempDir(), "cert")
		must(t, os.Rename(rsaKey+"-cert.pub", elsewhere))
		newFixture(t, kind, box.HostBlock("box", identity, "CertificateFile "+elsewhere)).reach(t, "box", nil)

		write(t, box.AuthorizedKeysFile, read(rsaKey+".pub"))
		newFixture(t, kind, box.HostBlock("box", identity, "IdentityAgent "+startAgent(t, agent.NewKeyring(), rsaKey))).
			reach(t, "box", nil)
	})
}

func TestTwoFactors(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box, second := sshd.Start(t, sshd.Options{Config: []string{"AuthenticationMethods publickey,publickey"}}), newKey(t)
		write(t, box.AuthorizedKeysFile, read(box.AuthorizedKeysFile)+read(second+".pub"))
		newFixture(t, kind, box.HostBlock("box", "IdentityFile "+box.IdentityFile, "IdentityFile "+second)).reach(t, "box", nil)
		err := newFixture(t, kind, box.HostBlock("box")).failure(t, nil)
		wantError(t, err, fault.CodeSSHAuth)
		if kind == transport.Native {
			wantError(t, err, fault.CodeSSHAuth, "publickey passed, and it also wants publickey")
		}
	})
}

func TestARefusedKeyIsNotBlamedOnTheMissingTerminal(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{Config: []string{"PasswordAuthentication yes"}})
	s := newFixture(t, transport.Native, box.HostBlock("box", "IdentityFile "+newKey(t)))
	wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "one of those keys is in its authorized_keys")
}

func TestPassword(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box, other := sshd.Start(t, sshd.Options{Password: "hunter2"}), sshd.Start(t, sshd.Options{Password: "swordfish"})
		s := newFixture(t, kind, box.HostBlock("box")+other.HostBlock("other"))
		wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "terminal")

		err := s.failure(t, says("guess1", "guess2", "guess3"))
		wantError(t, err, fault.CodeSSHAuth, "not accepted")
		if strings.Contains(err.Error()+s.noticeText(), "guess") {
			t.Errorf("a password is in %q", err)
		}

		ada := says("hunter2", "swordfish")
		s.reach(t, "box", ada)
		s.reach(t, "box", ada)
		s.reach(t, "box", nil)
		// The same user and address, but another machine, which must not be told the first one's password.
		wantError(t, func() error { _, err := s.connectOnce(t.Context(), "other", nil); return err }(), fault.CodeSSHAuth, "terminal")
		s.reach(t, "other", ada)
		ada.wantAsked(t, "password", "password")
	})
}

func TestKeyboardInteractiveRemembersThePasswordAndNotTheCode(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{
			Challenge: []sshd.Question{{Prompt: "Password: ", Answer: "hunter2"}, {Prompt: "Verification code: ", Answer: "123456"}},
		})
		s, ada := newFixture(t, kind, box.HostBlock("box")), says("hunter2", "123456", "123456")
		wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "terminal")
		s.reach(t, "box", ada)
		s.reach(t, "box", ada)
		ada.wantAsked(t, "@127.0.0.1) Password:", "code", "code")
		wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "Verification code", "terminal")
	})
}

// A PAM stack may count a question that goes unanswered as a failed login.
func TestNoQuestionIsInvitedThatNobodyCanAnswer(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		other := sshd.Start(t, sshd.Options{Password: "swordfish"})
		box := sshd.Start(t, sshd.Options{Challenge: []sshd.Question{{Prompt: "Password: ", Answer: "hunter2"}}})
		s := newFixture(t, kind, box.HostBlock("box")+other.HostBlock("other"))
		s.reach(t, "other", says("swordfish"))
		err := s.failure(t, nil)
		wantError(t, err, fault.CodeSSHAuth, "keyboard-interactive", "terminal")
		if strings.Contains(err.Error(), "Password:") {
			t.Errorf("the server was let ask: %v", err)
		}
	})
}

func TestServerCannotObtainAPassphraseByAskingForIt(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		encrypt(t, box.IdentityFile, "sesame")
		mimic := sshd.Start(t, sshd.Options{
			Challenge: []sshd.Question{{Prompt: "Enter passphrase for key '" + box.IdentityFile + "': ", Answer: "sesame"}},
		})
		s := newFixture(t, kind, box.HostBlock("real")+mimic.HostBlock("box"))
		s.reach(t, "real", says("sesame"))
		wantError(t, s.failure(t, says("no", "no", "no")), fault.CodeSSHAuth)
	})
}

func TestTheUserMayTakeLongerThanTheDeadline(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		const limit = 2 * time.Second
		box, ada := sshd.Start(t, sshd.Options{Password: "hunter2"}), says("hunter2")
		ada.thinking = func(context.Context) { time.Sleep(limit + limit/10) }
		newFixture(t, kind, box.HostBlock("box"), func(options *transport.Options) {
			options.Timing.Connect = limit
		}).reach(t, "box", ada)
	})
}

func TestInterruptingAQuestion(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		ctx, cancel := context.WithCancel(t.Context())
		box, ada := sshd.Start(t, sshd.Options{Password: "hunter2"}), says("hunter2")
		ada.thinking = func(ctx context.Context) {
			cancel()
			<-ctx.Done()
		}
		_, err := newFixture(t, kind, box.HostBlock("box")).connectOnce(ctx, "box", ada)
		wantError(t, err, fault.CodeCancelled)
	})
}

func TestRefusalSaysWhatWasWrongWithTheKeys(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	must(t, os.Chmod(box.IdentityFile, 0o644))
	wantError(t, newFixture(t, transport.Native, box.HostBlock("box")).failure(t, nil), fault.CodeSSHAuth, "others can read it")
	wantError(t, newFixture(t, transport.Native, box.HostBlock("box", "IdentityFile /no/such/key")).
		failure(t, nil), fault.CodeSSHAuth, "/no/such/key")
}
