package transport_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func passTo(t *testing.T, machine *sshd.Server) func(net.Conn) {
	return func(client net.Conn) {
		if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", machine.Address()); err == nil {
			api.Join(t.Context(), client.(*net.TCPConn), server.(*net.TCPConn))
		}
	}
}

func TestRefusedConnectionIsNotRetried(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box, port := sshd.Start(t, sshd.Options{}), closedPort(t)
		// A second attempt would come after the test's own deadline.
		s := newFixture(t, kind, box.HostBlock("box", box.Via(port)...), func(options *transport.Options) {
			options.Timing.Retry = 100 * time.Hour
		})
		wantError(t, s.failure(t, nil), fault.CodeSSHUnavailable, fmt.Sprint(port), "onnection refused")
	})
}

func TestDroppedLoginsAreRetriedWithinABound(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		var toDrop atomic.Int64
		port := servePort(t, func(conn net.Conn) {
			if toDrop.Add(-1) < 0 {
				passTo(t, box)(conn)
			}
		})
		s := newFixture(t, kind, box.HostBlock("box", box.Via(port)...))
		toDrop.Store(2)
		s.reach(t, "box", nil)
		toDrop.Store(100)
		wantError(t, s.failure(t, nil), fault.CodeSSHUnavailable, "dropped the connection")
		if attempts := 100 - toDrop.Load(); attempts != 5 {
			t.Errorf("made %d attempts", attempts)
		}
	})
}

func TestACutInTheMiddleOfALoginIsNoRefusal(t *testing.T) {
	t.Parallel()
	box := sshd.Start(t, sshd.Options{})
	hostKey, err := ssh.ParsePrivateKey([]byte(read(box.HostKeyFile)))
	must(t, err)
	var passwords atomic.Int64
	port := servePort(t, func(conn net.Conn) {
		config := &ssh.ServerConfig{
			PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, conn.Close() },
			PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) {
				passwords.Add(1)
				return nil, conn.Close()
			},
		}
		config.AddHostKey(hostKey)
		_, _, _, _ = ssh.NewServerConn(conn, config)
	})
	nobody := says()
	wantError(t, newFixture(t, transport.Native, box.HostBlock("box", box.Via(port)...)).
		failure(t, nobody), fault.CodeSSHUnavailable, "dropped the connection")
	nobody.wantAsked(t)

	// It may be how the server answers a wrong password, which must not be sent again.
	s := newFixture(t, transport.Native, box.HostBlock("box", append(box.Via(port), "PubkeyAuthentication no")...))
	wantError(t, s.failure(t, says("guess")), fault.CodeSSHAuth, "after the password")
	if passwords.Load() != 1 {
		t.Errorf("the password was sent %d times", passwords.Load())
	}
}

func TestConnectionAttemptsAsksForMore(t *testing.T) {
	t.Parallel()
	jump, box := sshd.Start(t, sshd.Options{OpenSSH: true}), sshd.Start(t, sshd.Options{})
	port := closedPort(t)
	s := newFixture(t, transport.Native,
		jump.HostBlock("jump")+box.HostBlock("box", append(box.Via(port), "ProxyJump jump", "ConnectionAttempts 3")...))
	wantError(t, s.failure(t, nil), fault.CodeSSHUnavailable, "onnection refused")
	eventually(t, "three attempts", func() bool { return strings.Count(jump.Log(), fmt.Sprintf("port %d: failed", port)) == 3 })
}

func TestSilentServerCostsOneDeadline(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		proxy := shape.Start(t, box.Address(), 0)
		proxy.Freeze()
		s := newFixture(t, kind, box.HostBlock("box", append(box.Via(proxy.Port), "ConnectTimeout 1")...))
		wantError(t, s.failure(t, nil), fault.CodeSSHUnavailable, "did not answer within 1s")
		if proxy.Accepted() != 1 {
			t.Errorf("made %d attempts", proxy.Accepted())
		}
	})
}

func TestInterruptingADial(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		jump, box := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
		for _, proxyJump := range []string{"none", "jump"} {
			ctx, cancel := context.WithCancel(t.Context())
			port := servePort(t, func(conn net.Conn) {
				cancel()
				_, _ = io.Copy(io.Discard, conn)
			})
			s := newFixture(t, kind, jump.HostBlock("jump")+box.HostBlock("box", append(box.Via(port), "ProxyJump "+proxyJump)...),
				func(options *transport.Options) { options.Timing.Connect = time.Hour })
			_, err := s.connectOnce(ctx, "box", nil)
			wantError(t, err, fault.CodeCancelled)
		}
	})
}

func TestMatchExecThatHangs(t *testing.T) {
	t.Parallel()
	need.Program(t, "ssh")
	s := newFixture(t, transport.Native, "Match exec \"sleep 3600\"\nPort 1\n", func(options *transport.Options) {
		options.Timing.Connect = 100 * time.Millisecond
	})
	wantError(t, s.failure(t, nil), fault.CodeSSHConfig, "Match exec")
}

func TestFrozenLinkIsNoticedAndAnIdleOneIsNot(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		proxy := shape.Start(t, box.Address(), 0)
		conn := newFixture(t, kind, box.HostBlock("box", box.Via(proxy.Port)...), func(options *transport.Options) {
			options.Timing.Silence = 2 * time.Second
		}).open(t)
		process, err := conn.Exec(t.Context(), "sleep 2.2; echo; cat")
		must(t, err)
		defer process.Close()
		_, err = process.Read(make([]byte, 1))
		must(t, err)

		proxy.Freeze()
		_, err = io.ReadAll(process)
		wantError(t, err, fault.CodeLinkLost, "answer")
		<-conn.Done()
		_, err = conn.Exec(t.Context(), "true")
		wantError(t, err, fault.CodeLinkLost)
	})
}

func TestClosingDoesNotWaitForAFrozenLink(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		jump, box := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
		proxy := shape.Start(t, jump.Address(), 0)
		s := newFixture(t, kind, jump.HostBlock("jump", jump.Via(proxy.Port)...)+box.HostBlock("box", "ProxyJump jump"),
			func(options *transport.Options) { options.Timing.Silence = time.Hour })
		conn := s.open(t)
		process, err := conn.Exec(t.Context(), "echo; cat")
		must(t, err)
		_, err = process.Read(make([]byte, 1))
		must(t, err)

		proxy.Freeze()
		sent, written := proxy.Sent(), make(chan error)
		go func() {
			_, err := process.Write(make([]byte, 16<<20))
			written <- err
		}()
		eventually(t, "the write to begin", func() bool { return proxy.Sent() > sent+1<<20 })
		process.Close()
		if <-written == nil {
			t.Error("a write beyond every window succeeded")
		}
		conn.Close()
		s.Close()
	})
}
