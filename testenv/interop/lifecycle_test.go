//go:build linux

package interop

import (
	"cmp"
	"strconv"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/testuser"
)

func (w world) only(as role) proc.Process {
	w.t.Helper()
	found := w.running(as)
	if len(found) != 1 {
		w.t.Fatalf("want one %s, have %v", as.name, found)
	}
	return found[0]
}

func (w world) signal(as role, signal syscall.Signal) {
	w.t.Helper()
	process := w.only(as)
	if err := process.Signal(signal); err != nil {
		w.t.Fatal(err)
	}
	w.Until("the signal has arrived", func() bool { now, alive := proc.Find(process.PID); return !alive || now.Suspended })
}

func TestTheirCLISeesAndStopsWhatWeStarted(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	up := w.Must("up", "--json")
	w.want(up, "result.runtime.outcome", "started", "result.runtime.status.provider.kind", w.provider())

	w.want(w.theirs(home, "status"), "result.status.class", "running", "result.status.owner.pid",
		up.Field("result.runtime.status.owner.pid"))
	w.want(w.theirs(home, "down"), "result.stopped", "true")
	w.want(w.Must("status", "--json"), "result.status.class", "absent")

	w.want(w.Must("up", "--json"), "result.runtime.status.endpoints.web", up.Field("result.runtime.status.endpoints.web"))
}

func TestWeSeeRestartAndStopWhatTheirCLIStarted(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	theirs := w.theirs(home, "up")
	web := theirs.Field("result.runtime.status.endpoints.web")
	pid := theirs.Field("result.runtime.status.owner.pid")
	w.want(w.Must("status", "--json"), "result.status.class", "running", "result.status.owner.pid", pid)
	w.want(w.Must("up", "--json"), "result.runtime.outcome", "already-running")

	restarted := w.Must("restart", "--json")
	w.want(restarted, "result.stopped", "true", "result.runtime.appDir", theirs.Field("result.runtime.appDir"),
		"result.runtime.status.endpoints.web", web)
	if now := strconv.Itoa(w.only(guardianRole()).PID); now == pid {
		t.Fatalf("the Guardian is still %s", pid)
	}
	w.Must("down")

	w.want(w.theirs(home, "up"), "result.runtime.outcome", "started")
	w.want(w.Must("down", "--json"), "result.stopped", "true")
	w.wantNothingLeft(home)
}

func TestTheirCLISeesAndStopsOurGuardian(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	pid := w.Must("up", "--provider", "builtin", "--json").Field("result.runtime.status.owner.pid")
	w.want(w.theirs(home, "status"), "result.status.class", "running", "result.status.owner.pid", pid)
	w.want(w.theirs(home, "up"), "result.runtime.outcome", "already-running")
	w.want(w.theirs(home, "down"), "result.stopped", "true")
	w.Until("our Guardian has exited", func() bool { return len(w.Processes()) == 0 })
	w.wantNothingLeft(home)
}

// Each Guardian is started by hand here, since either CLI would stop before it got that far.
func TestTheTwoGuardiansNeverHoldOneHome(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	byHand := func(program string, args ...string) testuser.Result {
		cmd := w.Command(program, args...)
		cmd.Dir = cmp.Or(w.checkout, w.Home)
		cmd.Env = append(w.Env.With("OPENALICE_HOME", home), "OPENALICE_LAUNCHER=cli-server",
			"OPENALICE_RUNTIME_PROVIDER=builtin", "OPENALICE_WEB_PORT="+w.FreePort())
		return w.StartCommand(cmd).Finish()
	}

	pid := w.Must("up", "--provider", "builtin", "--json").Field("result.runtime.status.owner.pid")
	engine := "openalice"
	if w.checkout != "" {
		engine = "node"
	}
	refused := byHand(engine, w.args(guardianRole())...)
	w.contains(refused.Stderr, "already running as pid "+pid)
	if refused.Status == 0 {
		t.Fatalf("their Guardian: %+v", refused)
	}
	w.want(w.Must("status", "--json"), "result.status.class", "running", "result.status.owner.pid", pid)

	w.Must("restart", "--provider", w.provider())
	if refused := byHand("alicectl", "--internal-role", "guardian"); refused.Status != 75 {
		t.Fatalf("our Guardian: %+v", refused)
	}
	w.want(w.Must("status", "--json"), "result.status.class", "running", "result.status.provider.kind", w.provider())
}

func TestBothCLIsStartingAtOnceLeaveOneRuntime(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	theirs := w.startTheirs(home, "up")
	var ours []*testuser.Job
	for range 20 {
		ours = append(ours, w.Start("up", "--json"))
	}
	for _, job := range ours {
		w.want(job.Finish(), "ok", "true", "result.runtime.status.class", "running")
	}
	theirs.Finish()
	w.Until("one Guardian is left", func() bool { return len(w.running(guardianRole())) == 1 })
	w.only(aliceRole())

	down := w.startTheirs(home, "down")
	w.Until("it is stopping", func() bool { return w.Must("status", "--json").Field("result.status.class") == "stopping" })
	w.want(w.Must("up", "--json"), "result.runtime.outcome", "started")
	_ = down.Process.Kill() // it waits for an absence that was too short for it to see
	down.Finish()
}

func TestTakeoverLeavesExactlyOneUTA(t *testing.T) {
	for _, starter := range []string{"ours", "theirs in the foreground"} {
		t.Run(starter, func(t *testing.T) {
			w := newWorld(t)
			home := w.quietHome(w.Home + "/.openalice")
			plain := w.Env
			w.Env = plain.With("OPENALICE_TRADING_MODE", "readonly")
			if starter == "ours" {
				w.Must("up")
			} else {
				defer w.startTheirs(home, "run").Finish()
			}
			w.Env = plain
			bothReady := func() bool {
				status := w.Must("status", "--json")
				return status.Field("result.status.class") == "running" && status.Field("result.status.components.uta") == "ready"
			}
			w.Until("Alice and UTA are ready", bothReady)
			web, oldUTA := w.Must("status", "--json").Field("result.status.endpoints.web"), w.only(utaRole())

			w.signal(guardianRole(), syscall.SIGKILL)
			orphaned := w.Must("status", "--json")
			w.want(orphaned, "result.status.class", "owned_elsewhere")
			w.contains(orphaned.Field("result.status.detail"), oldUTA.String())
			w.want(w.Run("up", "--json"), "error.code", "EOWNED")

			w.want(w.Must("up", "--takeover", "--json"), "result.runtime.outcome", "started", "result.runtime.status.endpoints.web", web)
			w.Until("Alice and UTA are ready again", bothReady)
			if uta := w.only(utaRole()); oldUTA.Alive() || uta.Environ().Get("OPENALICE_TRADING_MODE") != "readonly" {
				t.Fatalf("the old UTA lives, or %s has lost its mode", uta)
			}
			w.only(aliceRole())

			// UTA alone holds no lock, and is still found.
			w.signal(guardianRole(), syscall.SIGKILL)
			w.signal(aliceRole(), syscall.SIGKILL)
			w.want(w.Must("status", "--json"), "result.status.class", "owned_elsewhere")
			w.want(w.Must("down", "--json"), "result.stopped", "true")
			w.wantNothingLeft(home)
		})
	}
}

func TestAFrozenRuntimeIsNotRunningAndCanBeEnded(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	w.Must("up")
	w.signal(aliceRole(), syscall.SIGSTOP)
	w.want(w.Must("status", "--json"), "result.status.class", "unhealthy", "result.status.components.alice", "offline")
	w.signal(guardianRole(), syscall.SIGSTOP)
	w.want(w.Run("down", "--json"), "error.code", "ESTOPUNSUPPORTED")
	w.want(w.Must("down", "--force", "--json"), "result.stopped", "true")
	w.wantNothingLeft(home)
}

func TestBadLocksAndBadConfiguration(t *testing.T) {
	w := newWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	bystander := w.StartCommand(w.Command("sleep", "600"))
	w.Write(home+"/state/guardian.lock/owner.json", "")
	w.Write(home+"/state/runtime.lock/owner.json", `{"pid":`+strconv.Itoa(bystander.Process.Pid)+
		`,"token":"t","launcher":"cli-server","acquiredAt":"2020-01-01T00:00:00.000Z","processStartedAt":"2020-01-01T00:00:00.000Z"}`)
	w.Must("up")
	w.Must("down")
	if _, alive := proc.Find(bystander.Process.Pid); !alive {
		t.Fatal("the process that had the reused pid was ended")
	}

	w.Write(home+"/data/config/engine.json", "{\n  \"interval\": oops\n}")
	failed := w.Run("up", "--json")
	w.want(failed, "error.code", "EEARLYEXIT")
	w.contains(failed.Field("error.message"), "engine.json is not valid JSON (line 2)")
	w.contains(failed.Field("error.log"), "JSON")
	w.wantNothingLeft(home)
}
