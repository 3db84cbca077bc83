package transport_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func endpoint(machine *sshd.Server) transport.Endpoint {
	return transport.Endpoint{User: machine.User, Host: "127.0.0.1", Port: machine.Port}
}

func TestIncludeMatchAndTokens(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		need.Program(t, "ssh")
		box, dir := sshd.Start(t, sshd.Options{}), t.TempDir()
		write(t, filepath.Join(dir, "key-for-box-"+box.User), read(box.IdentityFile))
		write(t, filepath.Join(dir, "fedora.conf"), "Match final all\nConnectTimeout 1m\n")
		config := "Include " + dir + "/*.conf\n" +
			"Match originalhost box exec false\nPort 1\n" +
			fmt.Sprintf("Match originalhost box exec true\nPort %d\n", box.Port) +
			box.HostBlock("box", "Port 2", "IdentityFile ${KEYS}/key-for-%n-%r")
		if got := newFixture(t, kind, config, withEnv("KEYS="+dir)).reach(t, "box", nil).Endpoint; got != endpoint(box) {
			t.Errorf("reached %v", got)
		}
	})
}

func TestTargetWinsOverTheConfiguration(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		s := newFixture(t, kind, box.HostBlock("box", fmt.Sprint("Port ", closedPort(t)), "User nobody-here", "IdentityFile "+newKey(t)))
		for _, target := range []transport.Target{
			{Destination: box.User + "@box", Port: box.Port, IdentityFile: box.IdentityFile},
			{Destination: fmt.Sprintf("ssh://%s@box:%d", box.User, box.Port), IdentityFile: box.IdentityFile},
		} {
			conn, err := s.Dial(t.Context(), target, nil)
			must(t, err)
			conn.Close()
			if conn.Route().Endpoint != endpoint(box) {
				t.Errorf("%v reached %v", target, conn.Route().Endpoint)
			}
		}
	})
}

func TestSettingsForInteractiveUseDoNoHarm(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		need.Program(t, "ssh")
		box := sshd.Start(t, sshd.Options{Config: []string{"AcceptEnv FROM_*"}})
		conn := newFixture(t, kind, box.HostBlock("box",
			"RemoteCommand tmux attach", "RequestTTY force", "SessionType none", "ControlPersist 10m",
			fmt.Sprintf("LocalForward %d 127.0.0.1:%d", box.Port, box.Port), "ExitOnForwardFailure yes",
			`SetEnv FROM_CONFIG="a b"`, "SendEnv FROM_USER"), withEnv("FROM_USER=c")).open(t)
		if got, err := run(t.Context(), conn, `echo "$FROM_CONFIG,$FROM_USER"`); got != "a b,c\n" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestBadConfiguration(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		need.Program(t, "ssh")
		s := newFixture(t, kind, "Host box\nNonsense yes\n")
		wantError(t, s.failure(t, nil), fault.CodeSSHConfig, s.configFile, "line 2")
		wantError(t, newFixture(t, kind, "Host *\nProxyJump box\n").failure(t, nil), fault.CodeSSHConfig, "ump")
		wantError(t, newFixture(t, kind, "Host box\nProxyJump b\nHost b\nProxyJump box\n").
			failure(t, nil), fault.CodeSSHConfig, "jump hosts")
		wantError(t, newFixture(t, kind, "", withEnv("ALICECTL_SSH=putty")).failure(t, nil), fault.CodeSSHConfig, "putty")
	})
}

func TestWithoutSSHTheFileIsReadWithAWarning(t *testing.T) {
	t.Parallel()
	jump, box := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
	s := newFixture(t, withoutSSH, jump.HostBlock("jump")+box.HostBlock("box", "ProxyJump jump"))
	s.reach(t, "box", nil)
	s.reach(t, "jump", nil)
	if got := s.noticeText(); strings.Count(got, "no ssh on the PATH") != 1 {
		t.Errorf("the notices are %q", got)
	}
	wantError(t, newFixture(t, withoutSSH, box.HostBlock("box"), withEnv("ALICECTL_SSH=system")).
		failure(t, nil), fault.CodeSSHConfig, "needs OpenSSH")
}

func TestJumpChain(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		outer, middle, inner, box := sshd.Start(t, sshd.Options{}), sshd.Start(t,
			sshd.Options{}), sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
		// The first hop brings its own jump host; a later hop's own proxy does not count.
		route := newFixture(t, kind, outer.HostBlock("outer")+
			middle.HostBlock("middle", "ProxyJump outer")+
			inner.HostBlock("inner", "ProxyCommand false", "Port 1")+
			box.HostBlock("box", fmt.Sprintf("ProxyJump middle,%s@inner:%d", inner.User, inner.Port))).reach(t, "box", nil)
		if diff := cmp.Diff([]transport.Endpoint{endpoint(outer), endpoint(middle), endpoint(inner)}, route.Hops); diff != "" {
			t.Error(diff)
		}
		if got := []int{outer.Connections(), middle.Connections(), inner.Connections()}; !slices.Equal(got, []int{1, 1, 1}) {
			t.Errorf("the hops saw %v logins", got)
		}
	})
}

func TestFailuresAtAJumpHost(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		jump, closed, box := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{NoForwarding: true}), sshd.Start(t, sshd.Options{})
		behind := box.HostBlock("box", "ProxyJump jump")
		wantError(t, newFixture(t, kind, closed.HostBlock("jump")+behind).
			failure(t, nil), fault.CodeSSHUnavailable, "does not allow forwarding")
		wantError(t, newFixture(t, kind, jump.HostBlock("jump", "IdentityFile "+newKey(t))+behind).
			failure(t, nil), fault.CodeSSHAuth, "jump host")
		wantError(t, newFixture(t, kind, jump.HostBlock("jump", "UserKnownHostsFile /dev/null")+behind).
			failure(t, nil), fault.CodeHostKeyUnknown, fmt.Sprint(jump.Port))
		wantError(t, newFixture(t, kind,
			jump.HostBlock("jump")+box.HostBlock("box", "ProxyJump jump", fmt.Sprint("Port ", closedPort(t)))).failure(t, nil),
			fault.CodeSSHUnavailable, "onnection refused")

		write(t, jump.KnownHostsFile, fmt.Sprintf("[127.0.0.1]:%d %s", jump.Port, read(newKey(t)+".pub")))
		wantError(t, newFixture(t, kind, jump.HostBlock("jump", "StrictHostKeyChecking no")+behind).
			failure(t, nil), fault.CodeHostKeyChanged, jump.KnownHostsFile+":1")
		if box.Connections() != 0 {
			t.Errorf("logged in %d times", box.Connections())
		}
	})
}

func TestThirtyAtOnceThroughOneBastion(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		// Both servers drop every login beyond ten that are under way.
		strict := sshd.Options{Config: []string{"MaxStartups 10"}}
		jump, box := sshd.Start(t, strict), sshd.Start(t, strict)
		toJump := shape.Start(t, jump.Address(), 0)
		s := newFixture(t, kind, jump.HostBlock("jump", jump.Via(toJump.Port)...)+box.HostBlock("box", "ProxyJump jump"),
			func(options *transport.Options) {
				options.Timing.Connect, options.Timing.Silence = time.Hour, time.Hour
			})
		s.reachAtOnce(t, nil, slices.Repeat([]string{"box"}, 30)...)
		if toJump.Accepted() != 1 || box.Connections() != 30 {
			t.Errorf("%d connections to the bastion, and %d logins behind it", toJump.Accepted(), box.Connections())
		}

		conn := s.open(t)
		toJump.Cut()
		<-conn.Done()
		s.reach(t, "box", nil)
		if toJump.Accepted() != 2 {
			t.Errorf("%d connections to the bastion after it was cut once", toJump.Accepted())
		}
	})
}

func TestDeadMachineDoesNotCostItsBastion(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		jump, box := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
		s := newFixture(t, kind, jump.HostBlock("jump")+box.HostBlock("alive", "ProxyJump jump")+
			box.HostBlock("box", "ProxyJump jump", fmt.Sprint("Port ", closedPort(t))))
		wantError(t, s.failure(t, nil), fault.CodeSSHUnavailable, "onnection refused")
		s.reach(t, "alive", nil)
		if jump.Connections() != 1 {
			t.Errorf("%d logins at the bastion", jump.Connections())
		}
	})
}

// ssh hands its ProxyCommand to the user's own shell.
func TestSystemJumpsUnderEveryLocalShell(t *testing.T) {
	t.Parallel()
	jump, box := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
	for _, shell := range []string{"bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			temp := socketPath(t) + " (it's)"
			must(t, os.Mkdir(temp, 0o700))
			s := newFixture(t, transport.System, jump.HostBlock("jump")+box.HostBlock("box", "ProxyJump jump"),
				withEnv("SHELL="+need.Program(t, shell), "TMPDIR="+temp))
			s.reach(t, "box", nil)
			s.Close()
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestProxyCommand(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		need.Program(t, "ssh")
		jump, box := sshd.Start(t, sshd.Options{Password: "hunter2"}), sshd.Start(t, sshd.Options{})
		s := newFixture(t, kind, box.HostBlock("box", "ProxyCommand ssh -F "+jump.ConfigFile+" -W %h:%p box"))
		wantError(t, s.failure(t, nil), fault.CodeSSHAuth, "password")
		ada := says("hunter2")
		s.reach(t, "box", ada)
		ada.wantAsked(t, "password")

		err := newFixture(t, kind, box.HostBlock("box", "ProxyCommand sh -c 'echo the tunnel is down >&2' token-1234")).failure(t, nil)
		wantError(t, err, fault.CodeSSHUnavailable, "ProxyCommand", "the tunnel is down")
		if strings.Contains(err.Error(), "token-1234") {
			t.Errorf("%q quotes the command", err)
		}
	})
}

func TestIPv6(t *testing.T) {
	overSSH(t, func(t *testing.T, kind string) {
		box := sshd.Start(t, sshd.Options{})
		port, lines := box.Port, []string{"HostName %h"}
		if probe, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback}); err == nil {
			probe.Close()
			port = serve(t, "tcp6", "[::1]:0", passTo(t, box)).(*net.TCPAddr).Port
		} else { // all but the socket can still be tested
			lines = append(lines, fmt.Sprintf("ProxyCommand %s -F %s -W %s box", need.Program(t, "ssh"), box.ConfigFile, box.Address()))
		}
		write(t, box.KnownHostsFile, read(box.KnownHostsFile)+fmt.Sprintf("[::1]:%d %s", port, read(box.HostKeyFile+".pub")))
		newFixture(t, kind, box.HostBlock("*", lines...)).reach(t, fmt.Sprintf("ssh://[::1]:%d", port), nil)
	})
}

func TestDestinationsAreNeverCode(t *testing.T) {
	t.Parallel()
	witness := filepath.Join(t.TempDir(), "ran")
	s := newFixture(t, transport.Native, "Host *\nProxyCommand echo %h %r\n", withEnv("WITNESS="+witness))
	for _, destination := range []string{
		"", "-oProxyCommand=x", "$(>$WITNESS)", "`>$WITNESS`@box", "box;x", "two words", "@box", "ssh://box:0",
	} {
		_, err := s.connectOnce(t.Context(), destination, nil)
		wantError(t, err, fault.CodeSSHConfig, "is not an SSH destination")
	}
	if _, err := os.Stat(witness); err == nil {
		t.Error("a destination was run")
	}
}
