package transport_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh/agent"

	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

// commands makes the fixtures of one user's separate commands, which take sshd's penalties at their real size.
func commands(t *testing.T, kind, config string) func() *fixture {
	dir := t.TempDir()
	return func() *fixture {
		return newFixture(t, kind, config, func(options *transport.Options) { options.LoginsDir, options.Timing.Penalty = dir, 0 })
	}
}

// wantFailedLogins checks the server's own count, and that the user's plain ssh still gets in.
func wantFailedLogins(t *testing.T, box *sshd.Server, want int, key string) {
	t.Helper()
	ssh := exec.CommandContext(t.Context(), need.Program(t, "ssh"), "-F", box.ConfigFile, "-i", key,
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "KexAlgorithms=curve25519-sha256", "box", "true")
	if output, err := ssh.CombinedOutput(); err != nil {
		t.Errorf("plain ssh is refused: %v: %s", err, output)
	}
	eventually(t, "the log", func() bool { return box.FailedLogins() >= want })
	if got := box.FailedLogins(); got != want || box.HasBlocked() {
		t.Errorf("%d failed logins, want %d:\n%s", got, want, box.Log())
	}
}

// spareKey is one more key that the server takes.
func spareKey(t *testing.T, box *sshd.Server) string {
	key := newKey(t)
	write(t, box.AuthorizedKeysFile, read(box.AuthorizedKeysFile)+read(key+".pub"))
	return key
}

func TestAKeyThatNeedsSSHCostsNoFailedLogin(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{Penalties: true})
	spare, unreadable := spareKey(t, box), spareKey(t, box)
	encrypt(t, box.IdentityFile, "sesame")
	encrypt(t, unreadable, "sesame", "-Z", "chacha20-poly1305@openssh.com")
	stray := "IdentityAgent " + startAgent(t, agent.NewKeyring(), newKey(t))
	for range 2 {
		wantSystem(t, box.HostBlock("box", "IgnoreUnknown UseKeychain", "UseKeychain yes", stray), says("sesame"), "UseKeychain")
		wantSystem(t, box.HostBlock("box", "IdentityFile "+unreadable), says("sesame"), "the format of the key")
	}
	wantFailedLogins(t, box, 0, spare)
}

func TestWhatOnlyTheServerShowsIsRemembered(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{Penalties: true})
	spare := spareKey(t, box)
	encrypt(t, box.IdentityFile, "sesame", "-Z", "chacha20-poly1305@openssh.com")
	command := commands(t, transport.Native, box.HostBlock("box", "IdentityFile "+newKey(t), "IdentityFile "+box.IdentityFile))
	for range 4 {
		route, err := command().connectOnce(t.Context(), "box", says("sesame"))
		must(t, err)
		if !strings.Contains(route.Reason, "the format of the key") {
			t.Errorf("the route is %+v", route)
		}
	}
	wantFailedLogins(t, box, 1, spare)
}

func TestBackgroundLoginsStopBeforeABan(t *testing.T) {
	need.Time(t)
	overSSH(t, func(t *testing.T, kind string) {
		box, wrong := sshd.Start(t, sshd.Options{Penalties: true}), newKey(t)
		command := commands(t, kind, box.HostBlock("a b c d e box", "IdentityFile "+wrong))
		var err error
		for range 3 { // as status --all does, with five names for the server
			s := command()
			var dials sync.WaitGroup
			for _, alias := range strings.Fields("a b c d e") {
				dials.Go(func() {
					if _, err := s.Dial(t.Context(), transport.Target{Destination: alias, Background: true}, nil); fault.CodeOf(err) != fault.CodeSSHAuth {
						t.Errorf("%s: %v", alias, err)
					}
				})
			}
			dials.Wait()
			_, err = s.Dial(t.Context(), transport.Target{Destination: "box", Background: true}, nil)
		}
		wantError(t, err, fault.CodeSSHAuth, "refused the login", "not tried again before")
		wantFailedLogins(t, box, 3, box.IdentityFile)

		// A command that names the machine is always tried, but not so soon that the penalty would take effect.
		named := command()
		wantError(t, named.failure(t, nil), fault.CodeSSHAuth)
		wantFailedLogins(t, box, 4, box.IdentityFile)

		// So is any login once the key has been mended here.
		write(t, wrong, read(box.IdentityFile))
		write(t, wrong+".pub", read(box.IdentityFile+".pub"))
		conn, err := command().Dial(t.Context(), transport.Target{Destination: "box", Background: true}, nil)
		must(t, err)
		conn.Close()
	})
}

// A user whose key has a passphrase goes back and forth between status --all, which cannot ask for it, and commands that can.
func TestATypedPassphraseMakesNoRoomForMoreFailures(t *testing.T) {
	need.Time(t)
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{Penalties: true})
		spare := spareKey(t, box)
		encrypt(t, box.IdentityFile, "sesame")
		command := commands(t, kind, box.HostBlock("box"))
		background := transport.Target{Destination: "box", Background: true}
		for range 3 {
			_, err := command().Dial(t.Context(), background, nil)
			wantError(t, err, fault.CodeSSHAuth)
		}
		attended := command()
		_, err := attended.connectOnce(t.Context(), "box", says("sesame"))
		must(t, err)
		_, err = command().Dial(t.Context(), background, nil)
		wantError(t, err, fault.CodeSSHAuth, "not tried again before")

		// The process that was given the passphrase reconnects with it.
		conn, err := attended.Dial(t.Context(), background, nil)
		must(t, err)
		conn.Close()
		wantFailedLogins(t, box, 3, spare)
	})
}

// The workbench cancels a reading each time that the user asks for a new one.
func TestACancelledLoginIsFinishedAndNotAbandoned(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{Penalties: true})
		proxy := shape.Start(t, box.Address(), 20*time.Millisecond)
		s := newFixture(t, kind, box.HostBlock("box", box.Via(proxy.Port)...))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result := make(chan error, 1)
		go func() {
			_, err := s.connectOnce(ctx, "box", nil)
			result <- err
		}()
		eventually(t, "the key exchange", func() bool { return proxy.Sent() > 200 })
		cancel()
		wantError(t, <-result, fault.CodeCancelled)
		wantFailedLogins(t, box, 0, box.IdentityFile)
	})
}

func TestAServerThatTurnsUsAwayIsNamedAsTheCause(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		port := servePort(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 256))
			_, _ = io.WriteString(conn, "Not allowed at this time\r\n")
		})
		wantError(t, newFixture(t, kind, box.HostBlock("box", box.Via(port)...)).failure(t, nil),
			fault.CodeSSHUnavailable, "it says Not allowed at this time", "after failed logins")
	})
}

func TestALoginThatIsDroppedAfterTheGreetingIsTriedOnlyTwice(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		var attempts atomic.Int64
		port := servePort(t, func(conn net.Conn) {
			attempts.Add(1)
			_, _ = io.WriteString(conn, "SSH-2.0-Test\r\n")
			_, _ = io.ReadFull(conn, make([]byte, 200))
		})
		wantError(t, newFixture(t, kind, box.HostBlock("box", box.Via(port)...)).failure(t, nil),
			fault.CodeSSHUnavailable, "dropped the connection", "why it ended the login")
		if attempts.Load() != 2 {
			t.Errorf("made %d attempts", attempts.Load())
		}
	})
}

// libnss_wrapper stands in for mDNS: the real getent and the real ssh know the name, and Go's resolver does not.
func TestANameThatOnlyTheSystemKnows(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		need.Program(t, "getent")
		if sshd.NSSWrapper() == "" {
			need.Missing(t, "libnss_wrapper")
		}
		box, hosts := sshd.Start(t, sshd.Options{}), filepath.Join(t.TempDir(), "hosts")
		write(t, hosts, "127.0.0.1 pi.local\n")
		config := box.HostBlock("box", "HostName pi.local", fmt.Sprintf("HostKeyAlias [127.0.0.1]:%d", box.Port))
		newFixture(t, kind, config, withEnv("LD_PRELOAD="+sshd.NSSWrapper(), "NSS_WRAPPER_HOSTS="+hosts)).reach(t, "box", nil)
	})
}

func TestASweptTemporaryDirectoryIsDoneWithout(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	newFixture(t, transport.System, box.HostBlock("box"), withEnv("TMPDIR=/tmp/swept-long-ago")).reach(t, "box", nil)
}
