package e2e

import (
	"context"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

func TestAFailedStartSaysWhyWithThisRunsRedactedLog(t *testing.T) {
	forEachGuardian(t, func(u user) {
		if strings.HasSuffix(u.t.Name(), "builtin") {
			u.Must("config", "set", "command", "no-such-program {port}")
			u.Fails(1, "EEARLYEXIT", words("up"), "no-such-program", "status 127")
			return
		}
		u.Write(u.DefaultHome("logs/server.log"), "from an earlier run\n")
		u.Write(u.DefaultHome("fakealice-fail"), "the broker refused apiKey=hunter2hunter2 \x1b[2J")
		u.Must("config", "set", "port", u.FreePort())
		failed := u.Run("up")
		u.Contains(failed.Stderr, "before it was ready", "| Error: the broker refused", `\x1b[2J`, "server.log")
		u.Lacks(failed.Stderr, "hunter2", "\x1b", "earlier run")
		u.wantNothingLeft()

		u.Remove(u.DefaultHome("fakealice-fail"))
		u.Write(u.DefaultHome("fakealice-hold"), "")
		u.Fails(1, "ETIMEDOUT", words("up --wait 1"), "not ready within 1s")
		u.wantNothingLeft()
	})
}

func TestACorruptFileInTheHomeIsNamed(t *testing.T) {
	u := newUser(t)
	u.Write(u.DefaultHome("data/config/engine.json"), "{\n\"secret\": hunter2\n}")
	u.Lacks(u.Fails(1, "EEARLYEXIT", []string{"up", u.Checkout("app")}, "engine.json is not valid JSON (line 2)").Stderr, "hunter2")
}

func TestALargeLogIsRotatedAtStart(t *testing.T) {
	u := newUser(t)
	log := u.DefaultHome("logs/server.log")
	u.Write(log, "")
	if err := os.Truncate(log, 11<<20); err != nil {
		t.Fatal(err)
	}
	u.Must("up", u.Checkout("app"))
	if len(u.Read(log+".1")) != 11<<20 || len(u.Read(log)) > 1<<20 {
		t.Fatal("the log was not rotated")
	}
}

func TestTheGuardiansEnvironment(t *testing.T) {
	u := newUser(t)
	app := u.Checkout("app")
	node := u.Dir + "/version-manager/node"
	u.Remove(u.Dir + "/bin/node")
	u.Link(programs.Path("fakealice"), node)
	// Only the login shell knows where Node is. One on the system's PATH must be too old to be chosen.
	u.Write(u.Home+"/.profile", "echo Welcome\nPATH="+u.Dir+"/version-manager\n")
	u.Env = append(u.Env.With("PATH", string(programs)), "SHELL=/bin/sh", "OPENALICE_DISABLE_AUTH=1", "OPENALICE_TAKEOVER=1", "OPENALICE_TRADING_MODE=readonly")
	u.Must("config", "set", "path", "~/tools")
	u.Must("config", "set", "env.OPENALICE_FEATURE", "on")
	u.Must("up", app, "--no-update-check")

	environ := u.Process("owner.pid").Environ()
	for name, want := range map[string]string{
		"OPENALICE_HOME": u.DefaultHome(""), "OPENALICE_APP_HOME": app, "OPENALICE_NODE_BINARY": node,
		"OPENALICE_BIND_HOST": "127.0.0.1", "OPENALICE_LAUNCHER": "cli-server", "OPENALICE_SERVER_MODE": "detached",
		"OPENALICE_PROJECT_KEY": "default", "OPENALICE_NO_UPDATE_CHECK": "1", "OPENALICE_FEATURE": "on",
		"OPENALICE_DISABLE_AUTH": "", "OPENALICE_TAKEOVER": "",
		"PATH": u.Home + "/tools:" + string(programs) + ":" + u.Dir + "/version-manager",
	} {
		u.Equal(name, environ.Get(name), want)
	}

	// From another shell, a restart finds the same Node and keeps the mode, but not a setting that was removed.
	u.Env = u.Env.Without("SHELL", "OPENALICE_TRADING_MODE")
	u.Must("config", "unset", "env.OPENALICE_FEATURE")
	u.Contains(u.Must("restart", "--port", u.FreePort()).Stderr, "keeping OPENALICE_TRADING_MODE, OPENALICE_NO_UPDATE_CHECK from")
	environ = u.Process("owner.pid").Environ()
	u.Equal("the mode", environ.Get("OPENALICE_TRADING_MODE"), "readonly")
	u.Equal("the removed setting", environ.Get("OPENALICE_FEATURE"), "")
}

func TestAnInstalledReleaseIsUsed(t *testing.T) {
	u := newUser(t)
	name := u.Release(u.DefaultHome(""), "0.94.0", "0a1b2c3d4e5f6071")
	u.Contains(u.Must("up").Stdout, "Provider: bun (0a1b2c3d4e5f6071)")
	u.Equal("the command", strings.Join(u.Process("owner.pid").Args(), " "), u.DefaultHome("cli/releases/"+name+"/bin/openalice")+" --internal-role guardian")
	u.Must("down")

	u.Remove(u.DefaultHome("cli"))
	u.Fails(1, "ENORUNTIME", words("up"), "provider bun")
}

func TestTheCommandProviderPassesTheHomeAsText(t *testing.T) {
	u := newUser(t)
	home := u.Dir + `/it's a "home" $(touch pwned) ; é`
	u.Must("create", "alice-project", "--name", "odd", "--home", home, "--yes")
	u.Must("project", "use", "odd")
	u.Must("config", "set", "command", `fakealice serve {port} {home} "in {home}" 'in {home}'`)
	u.Must("config", "set", "healthPath", "/healthz")
	u.Must("up", "--port", u.FreePort())
	u.Contains(u.Read(home+"/logs/server.log"), "arguments: ["+strconv.Quote(home)+" "+strconv.Quote("in "+home)+" "+strconv.Quote("in "+home)+"]")
	if exists(home + "/pwned") {
		t.Fatal("the home's name was run")
	}
}

func TestOurGuardianRestartsACrashedChild(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "command", "exec fakealice serve {port}")
	u.Must("up", "--port", u.FreePort())
	guardian, web := u.Status("owner.pid"), u.Status("endpoints.web")

	u.Write(u.DefaultHome("fakealice-fail"), "not yet")
	u.Signal(u.Process("componentDetail.alice.pid"), syscall.SIGKILL)
	u.Until("it has failed again", func() bool { return strings.Contains(u.Read(u.DefaultHome("logs/server.log")), "restart 2 follows") })
	u.WantClass("unhealthy")
	u.Fails(1, "EOWNED", words("up"), "restart")

	u.Remove(u.DefaultHome("fakealice-fail"))
	u.AwaitClass("running")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)
	u.Equal("the address", u.Status("endpoints.web"), web)
	u.Equal("the writer's lock", testuser.Field(u.Read(u.DefaultHome("state/runtime.lock/owner.json")), "pid"), u.Status("componentDetail.alice.pid"))
}

func TestDownKillsAStubbornGroupAndSparesWhatWasDetached(t *testing.T) {
	u := newUser(t)
	u.Write(u.DefaultHome("fakealice-stubborn"), "")
	u.Must("config", "set", "command", "fakealice detach & sleep 600 & fakealice serve {port}; true")
	u.Must("up", "--port", u.FreePort())
	u.Until("it has detached", func() bool { return strings.Contains(u.Read(u.DefaultHome("logs/server.log")), "detached") })
	u.Must("down")
	if left := u.Processes(); len(left) != 1 || left[0].Args()[1] != "detach" {
		t.Fatalf("left running: %v", left)
	}
	u.WantClass("absent")
}

func TestTheBuiltinRuntimeServesItsProject(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	get := func(path string) string {
		request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, u.Status("endpoints.web")+path, nil)
		response, err := new(http.Transport).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	u.Equal("the id", testuser.Field(get("/api/alice-project"), "project.id"), u.Status("aliceProject.id"))
	u.Equal("authed", testuser.Field(get("/api/auth/status"), "authed"), "true")
	u.Contains(get("/"), "built-in Runtime")
}

// forEachMachine runs a test with this machine and then a remote one as the Default. home is its default project's.
func forEachMachine(t *testing.T, test func(u user, home string)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		u := newUser(t)
		test(u, u.DefaultHome(""))
	})
	t.Run("ssh", func(t *testing.T) {
		u := newUser(t)
		box := u.Machine(sshd.Options{})
		u.Must("machine", "add", "box", "--label", "box", "--yes")
		u.Must("project", "use", "box/default")
		test(u, box.Home+"/.openalice")
	})
}

func TestRunEndsWithItsTerminal(t *testing.T) {
	forEachMachine(t, func(u user, _ string) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
			run := u.Start("run")
			run.Await("Ctrl+C stops it")
			u.Equal("the mode", u.Status("owner.mode"), "foreground")
			u.Contains(u.Must("run").Stdout, "already running")
			_ = run.Process.Signal(signal)
			ended := run.Finish()
			u.Equal("the exit status", strconv.Itoa(ended.Status), "0")
			u.Contains(ended.Stdout, "[guardian] stopped")
			u.WantClass("absent")
		}
	})
}

func TestRunEndsWithItsLink(t *testing.T) {
	u := newUser(t)
	u.Machine(sshd.Options{})
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	run := u.Start("--machine", "box", "run")
	run.Await("Ctrl+C stops it")
	_ = run.Process.Kill()
	run.Finish()
	u.AwaitClass("absent", "--machine", "box")
}

func TestRunExitsAsItsGuardianDoes(t *testing.T) {
	forEachMachine(t, func(u user, _ string) {
		run := u.Start("run", u.Checkout("app"))
		run.Await("Ctrl+C stops it")
		uta := u.Process("componentDetail.uta.pid")
		u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
		u.Equal("the exit status", strconv.Itoa(run.Finish().Status), "137")
		if uta.Alive() {
			u.t.Fatal("UTA outlived a foreground run")
		}
	})
}

func TestARuntimeOutlivesTheShellThatStartedIt(t *testing.T) {
	u := newUser(t)
	shell := u.Command("sh", "-c", "alicectl up && kill -HUP 0")
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	u.Contains(u.StartCommand(shell).Finish().Stdout, "OpenAlice Runtime: ")
	u.WantClass("running")
	if guardian := u.Process("owner.pid"); guardian.Session != guardian.PID {
		t.Fatalf("%v is in session %d", guardian, guardian.Session)
	}
}

func TestInterruptingARestartDoesNotLeaveTheProjectDown(t *testing.T) {
	forEachMachine(t, func(u user, home string) {
		u.Must("up", u.Checkout("app"), "--port", u.FreePort())
		// A second Ctrl+C gives up the wait for readiness, and still not the start.
		for presses := 1; presses <= 2; presses++ {
			old := u.Process("owner.pid")
			u.Write(home+"/fakealice-linger", "")
			restart := u.Start("restart")
			u.AwaitClass("stopping")
			origin, _ := proc.Find(restart.Process.Pid)
			u.Signal(origin, syscall.SIGINT)
			restart.Await("interrupted")
			if presses == 2 {
				u.Signal(origin, syscall.SIGINT)
			}
			u.Remove(home + "/fakealice-linger")
			restart.Finish()
			u.Until("the old Guardian is gone", func() bool { return !old.Alive() })
			u.AwaitClass("running")
		}
	})
}
