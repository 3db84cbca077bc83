package transport_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func wantSystem(t *testing.T, config string, user transport.Prompter, reason string) {
	t.Helper()
	need.Program(t, "ssh")
	route, err := newFixture(t, transport.Native, config).connectOnce(t.Context(), "box", user)
	must(t, err)
	if route.Transport != transport.System || !strings.Contains(route.Reason, reason) {
		t.Errorf("the transport is %s because of %q, want %q", route.Transport, route.Reason, reason)
	}
}

func TestSystemIsChosenForAlgorithmsThatWeLack(t *testing.T) {
	t.Parallel()
	const kex = "diffie-hellman-group18-sha512,sntrup761x25519-sha512@openssh.com"
	box := sshd.Start(t, sshd.Options{Config: []string{"KexAlgorithms " + kex}})
	wantSystem(t, box.HostBlock("box", "KexAlgorithms curve25519-sha256,sntrup761x25519-sha512@openssh.com"),
		nil, "the server's key exchange")
	wantSystem(t, box.HostBlock("box", "KexAlgorithms sntrup761x25519-sha512@openssh.com"), nil, "configured")
	wantError(t, newFixture(t, withoutSSH, box.HostBlock("box")).failure(t, nil), fault.CodeSSHUnavailable, "sntrup761", "needs OpenSSH")
}

func TestSystemIsChosenForKeysThatWeCannotRead(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	pkcs8 := filepath.Join(t.TempDir(), "pkcs8")
	keygen(t, "-t", "ecdsa", "-m", "PKCS8", "-N", "sesame", "-f", pkcs8)
	write(t, box.AuthorizedKeysFile, read(box.AuthorizedKeysFile)+read(pkcs8+".pub"))
	newFixture(t, transport.Native, box.HostBlock("box", "IdentityFile "+pkcs8, "IdentityFile "+box.IdentityFile)).reach(t, "box", nil)

	encrypt(t, box.IdentityFile, "sesame", "-Z", "chacha20-poly1305@openssh.com")
	for _, key := range []string{pkcs8, box.IdentityFile} {
		ada := says("sesame")
		wantSystem(t, box.HostBlock("box", "IdentityFile "+key), ada, "the format of the key "+key)
		ada.wantAsked(t, key)
	}
}

func TestSystemIsChosenWhereItKeepsAPassphrase(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	encrypt(t, box.IdentityFile, "sesame")
	wantSystem(t, box.HostBlock("box", "IgnoreUnknown UseKeychain", "UseKeychain yes"), says("sesame"), "UseKeychain")

	config := box.HostBlock("box", "AddKeysToAgent yes", "IdentityAgent "+startAgent(t, agent.NewKeyring()))
	wantSystem(t, config, says("sesame"), "AddKeysToAgent")
	newFixture(t, transport.Native, config).reach(t, "box", nil)
}

func TestSystemIsChosenForASettingThatOnlyItCarriesOut(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	wantSystem(t, box.HostBlock("box", "UserKnownHostsFile /dev/null", "KnownHostsCommand /bin/cat "+box.KnownHostsFile),
		nil, "KnownHostsCommand")
	revoked := newFixture(t, transport.Native, box.HostBlock("box", "RevokedHostKeys "+box.HostKeyFile+".pub"))
	wantError(t, revoked.failure(t, nil), fault.CodeHostKeyChanged, "revoked by "+box.HostKeyFile+".pub")
}

// With no hardware and no Kerberos at hand, the error where there is no ssh shows what would be handed to it.
func TestHardwareKeysAndGSSAPIAreLeftToOpenSSH(t *testing.T) {
	t.Parallel()
	box, hardware := sshd.Start(t,
		sshd.Options{Config: []string{"GSSAPIAuthentication yes"}}), filepath.Join(t.TempDir(), "id_ed25519_sk")
	public, err := ssh.ParsePublicKey(
		ssh.Marshal(struct{ Type, Key, Application string }{ssh.KeyAlgoSKED25519, strings.Repeat("k", 32), "ssh:"}))
	must(t, err)
	write(t, hardware, "a handle that only the device understands")
	write(t, hardware+".pub", string(ssh.MarshalAuthorizedKey(public)))
	wantError(t, newFixture(t, withoutSSH, box.HostBlock("box", "IdentityFile "+hardware)).
		failure(t, nil), fault.CodeSSHAuth, "the hardware key "+hardware)
	wantError(t, newFixture(t, withoutSSH, box.HostBlock("box", "IdentityFile "+newKey(t), "GSSAPIAuthentication yes")).
		failure(t, nil), fault.CodeSSHAuth, "gssapi-with-mic needs OpenSSH")
	wantSystem(t, box.HostBlock("box", "IdentityFile "+hardware, "IdentityAgent "+startAgent(t, agent.NewKeyring(), box.IdentityFile)),
		nil, "the hardware key")
	// Many systems turn GSSAPI on for all hosts, which must not cost the native transport.
	newFixture(t, transport.Native, box.HostBlock("box", "GSSAPIAuthentication yes")).reach(t, "box", nil)
}

func startUsersMaster(t *testing.T, s *fixture, alias, socket string) {
	t.Helper()
	master := exec.CommandContext(t.Context(), need.Program(t, "ssh"), "-F", s.configFile, "-M", "-N", alias)
	must(t, master.Start())
	t.Cleanup(func() { _ = master.Wait() })
	eventually(t, "the master", func() bool { _, err := os.Stat(socket); return err == nil })
}

func TestTheUsersMasterOfAJumpHostIsUsed(t *testing.T) {
	t.Parallel()
	jump, box, socket := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{}), socketPath(t)
	s := newFixture(t, transport.Native, jump.HostBlock("jump", "ControlPath "+socket)+box.HostBlock("alive", "ProxyJump jump")+
		box.HostBlock("box", "ProxyJump jump", fmt.Sprint("Port ", closedPort(t))))
	startUsersMaster(t, s, "jump", socket)
	wantError(t, s.failure(t, nil), fault.CodeSSHUnavailable, "cannot be reached")
	if _, err := s.connectOnce(t.Context(), "alive", nil); err != nil || jump.Connections() != 1 {
		t.Errorf("%d logins at the jump host, and %v", jump.Connections(), err)
	}
}

func TestUploadThroughTheUsersMaster(t *testing.T) {
	t.Parallel()
	for _, noSFTP := range []bool{false, true} {
		t.Run(fmt.Sprint("no SFTP ", noSFTP), func(t *testing.T) {
			t.Parallel()
			box, socket := sshd.Start(t, sshd.Options{NoSFTP: noSFTP}), socketPath(t)
			proxy := shape.Start(t, box.Address(), 0)
			config := box.HostBlock("box", append(box.Via(proxy.Port), "ControlPath "+socket)...)
			s, path := newFixture(t, transport.Native, config), filepath.Join(box.Home, "file")
			startUsersMaster(t, s, "box", socket)
			must(t, s.open(t).Upload(t.Context(), path, io.NewSectionReader(strings.NewReader("whole"), 0, 5)))
			if got := read(path); got != "whole" {
				t.Errorf("uploaded %q", got)
			}

			conn := newFixture(t, transport.Native, config, func(options *transport.Options) {
				options.Timing.Silence, options.Timing.Stall = 2*time.Second, time.Hour
			}).open(t)
			err := conn.Upload(t.Context(), path, io.NewSectionReader(freezingContent{proxy}, 0, 8<<20))
			wantError(t, err, fault.CodeLinkLost, "no answer for 2s")
		})
	}
}

// freezingContent freezes a link once it is read.
type freezingContent struct{ link *shape.Proxy }

func (f freezingContent) ReadAt(data []byte, _ int64) (int, error) {
	f.link.Freeze()
	return len(data), nil
}

func TestTheUsersMasterIsUsedAndSurvives(t *testing.T) {
	t.Parallel()
	box, socket := sshd.Start(t, sshd.Options{OpenSSH: true}), socketPath(t)
	s := newFixture(t, transport.Native, box.HostBlock("box", "ControlMaster auto", "ControlPath "+socket))
	s.reach(t, "box", nil)

	startUsersMaster(t, s, "box", socket)
	write(t, box.AuthorizedKeysFile, "") // from here on only the master gets in

	for range 2 {
		conn := s.open(t)
		if route := conn.Route(); route.Transport != transport.System || !route.Borrowed {
			t.Fatalf("the route is %+v", route)
		}
		if _, err := conn.Dial(t.Context(), closedPort(t)); err == nil {
			t.Error("reached a closed port")
		}
		download, err := conn.Exec(t.Context(), "cat /dev/zero")
		must(t, err)
		_, err = download.Read(make([]byte, 1))
		must(t, err)
		conn.Close()
		download.Close()
	}
	if _, err := s.connectOnce(t.Context(), "box", nil); err != nil || box.Connections() != 2 {
		t.Errorf("%d logins, and %v", box.Connections(), err)
	}
}

func TestSystemLogsInOnceAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	box, temp := sshd.Start(t, sshd.Options{}), filepath.Dir(socketPath(t))
	conn := newFixture(t, transport.System, box.HostBlock("box"), withEnv("TMPDIR="+temp)).open(t)
	for range 3 {
		_, err := run(t.Context(), conn, "true")
		must(t, err)
	}
	during, _ := os.ReadDir(temp)
	conn.Close()
	after, _ := os.ReadDir(temp)
	if box.Connections() != 1 || len(during) != 1 || len(after) != 0 {
		t.Errorf("%d logins; the temporary directory had %v, and then %v", box.Connections(), during, after)
	}
}
