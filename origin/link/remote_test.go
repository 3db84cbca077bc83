package link_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/testenv/need"
	"alicectl/testenv/scratch"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func shapedFixture(tb testing.TB, kind string, options sshd.Options, timing transport.Timing) (*fixture, *shape.Proxy) {
	tb.Helper()
	machine := sshd.Start(tb, options)
	proxy := shape.Start(tb, machine.Address(), 0)
	return newFixture(tb, kind, machine, timing, machine.Via(proxy.Port)...), proxy
}

// The agent acts on a request that travelled ahead, and the link breaks before even its marker gets back.
func TestChangeWhoseMarkerIsLostIsNotSentAgain(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		gate := `while [ -e hold ]; do sleep 0.01; done`
		s, proxy := shapedFixture(t, kind, sshd.Options{Startup: gate}, transport.Timing{})
		s.connectOnce(t)
		inHome := func(name string) string { return filepath.Join(s.machine.Home, name) }
		write(t, inHome("hold"), "")

		opened, result := s.open(t), make(chan error)
		const bulk = 100_000 // shows at the proxy when the request has passed
		sent := proxy.Sent()
		go func() {
			_, err := api.Call(t.Context(), opened, methodAppend, inHome("count"),
				api.CallOptions{Operation: &api.Operation{Actor: strings.Repeat("a", bulk)}})
			result <- err
		}()
		eventually(t, "the request to pass", func() bool { return proxy.Sent() > sent+bulk })
		proxy.DropReplies()
		must(t, os.Remove(inHome("hold")))
		eventually(t, "the change", func() bool { return read(inHome("count")) != "" })
		proxy.Cut()

		wantError(t, <-result, fault.CodeLinkLost)
		<-opened.Done()
		if got := read(inHome("count")); got != "x" || proxy.Accepted() != 2 {
			t.Errorf("the change ran %d times over %d connections", len(got), proxy.Accepted())
		}
	})
}

func TestCutLinkEndsARequest(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		s, proxy := shapedFixture(t, kind, sshd.Options{}, transport.Timing{})
		opened := s.open(t)
		_, err := api.Call(t.Context(), opened, methodWait, api.None{}, api.CallOptions{Watch: func(api.Event) { proxy.Cut() }})
		wantError(t, err, fault.CodeLinkLost, "127.0.0.1")
		<-opened.Done()
	})
}

func TestFrozenLinkEndsARequest(t *testing.T) {
	t.Parallel()
	s, proxy := shapedFixture(t, transport.Native, sshd.Options{}, transport.Timing{Silence: 2 * time.Second})
	opened := s.open(t)
	_, err := api.Call(t.Context(), opened, methodWait, api.None{}, api.CallOptions{Watch: func(api.Event) { proxy.Freeze() }})
	wantError(t, err, fault.CodeLinkLost, "no answer for 2s")
	<-opened.Done()
}

func TestHungAgentOnALiveLinkIsNoticed(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		s := newFixture(t, kind, sshd.Start(t, sshd.Options{}), transport.Timing{Stall: 300 * time.Millisecond})
		s.options.NoUpload = true
		write(t, filepath.Join(s.agentDir(), "alice-agent-hung"), "#!/bin/sh\necho ALICECTL-AGENT/1\ncat >/dev/null\nexit\n")
		wantError(t, s.failure(t), fault.CodeLinkLost, "no answer for 300ms")
	})
}

func TestFrozenLinkOfTheUsersMasterIsNoticed(t *testing.T) {
	t.Parallel()
	machine := sshd.Start(t, sshd.Options{})
	proxy := shape.Start(t, machine.Address(), 0)
	dir := scratch.SocketDir(t)
	lines := append(machine.Via(proxy.Port), "ControlPath "+dir+"/s")
	write(t, dir+"/config", machine.HostBlock("box", lines...))
	master := exec.CommandContext(t.Context(), need.Program(t, "ssh"), "-F", dir+"/config", "-M", "-N", "box")
	must(t, master.Start())
	t.Cleanup(func() { _ = master.Wait() })
	eventually(t, "the master", func() bool { _, err := os.Stat(dir + "/s"); return err == nil })

	opened := newFixture(t, transport.Native, machine, transport.Timing{Silence: 3 * time.Second}, lines...).open(t)
	_, err := api.Call(t.Context(), opened, methodWait, api.None{}, api.CallOptions{Watch: func(api.Event) { proxy.Freeze() }})
	wantError(t, err, fault.CodeLinkLost, "no answer for 3s")
	if !opened.Route().Borrowed {
		t.Errorf("the route is %+v", opened.Route())
	}
}

func TestInterruptingAndClosingDoNotWaitForAFrozenUpload(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		s, proxy := shapedFixture(t, kind, sshd.Options{}, transport.Timing{Connect: time.Hour, Silence: time.Hour, Stall: time.Hour})
		ctx, cancel := context.WithCancel(t.Context())
		s.options.Watch = func(api.Event) {
			proxy.Freeze()
			cancel()
		}
		opened := s.open(t)
		_, err := api.Call(ctx, opened, methodEcho, "hello", api.CallOptions{})
		wantError(t, err, fault.CodeCancelled)
		must(t, opened.Close())
		<-opened.Done()
	})
}

func TestNoAgentStarts(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		t.Run("no shell", func(t *testing.T) {
			err := plainFixture(t, kind, sshd.Options{
				Startup: `yes | head -n 50000; printf 'Account \033[2Junavailable'; exit 1`,
			}).failure(t)
			wantError(t, err, fault.CodeAgentStart, "status 1", `Account \x1b[2Junavailable`)
			if len(err.Error()) > 600 {
				t.Errorf("the message has %d bytes", len(err.Error()))
			}
		})
		t.Run("a broken build", func(t *testing.T) {
			s := plainFixture(t, kind, sshd.Options{})
			s.options.Builds = buildsOf(t, "#!/bin/sh\necho out of memory >&2; exit 2\n")
			wantError(t, s.failure(t), fault.CodeAgentStart, "status 2", "out of memory")
		})
		t.Run("another protocol", func(t *testing.T) {
			s := plainFixture(t, kind, sshd.Options{})
			s.options.NoUpload = true
			write(t, filepath.Join(s.agentDir(), "alice-agent-future"), "#!/bin/sh\necho ALICECTL-AGENT/99\n")
			wantError(t, s.failure(t), fault.CodeIncompatible, "99")
		})
		t.Run("a shell that hangs", func(t *testing.T) {
			s := plainFixture(t, kind, sshd.Options{Startup: "cat >/dev/null; exit"})
			s.options.StartTimeout = 100 * time.Millisecond
			wantError(t, s.failure(t), fault.CodeLinkLost, "start-up file")
		})
	})
}

func TestAgentEndsWithItsLink(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		s := plainFixture(t, kind, sshd.Options{})
		s.options.Builds = buildsOf(t, strings.Replace(agentScript(t, 0), "exec ", "", 1)+"printf x >ended\n")
		s.connectOnce(t)
		eventually(t, "the agent to end", func() bool { return read(filepath.Join(s.machine.Home, "ended")) == "x" })
	})
}

func TestLinkOutlivesTheContextOfItsDial(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, kind string) {
		s := plainFixture(t, kind, sshd.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		opened, err := link.Remote(ctx, transport.Target{Destination: "box"}, s.options)
		cancel()
		must(t, err)
		defer opened.Close()
		wantEcho(t, opened, "hello")
	})
}
