package e2e

import (
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// superviseTrading puts the default project, in pro, under a supervisor that has somebody to tell.
func (u user) superviseTrading() *testuser.Pager {
	u.t.Helper()
	u.giveAccount(u.DefaultHome(""))
	u.Must("config", "set", "appDir", u.Checkout("app"))
	pager := u.Pager()
	u.Supervise("--port", u.FreePort())
	return pager
}

func TestASupervisorBringsUTABackAloneAndSaysNothingOfPlannedWork(t *testing.T) {
	u := newUser(t)
	pager := u.superviseTrading()
	u.Must("mode", "readonly")
	u.Must("mode", "pro", "--yes")
	u.Must("restart")
	u.Must("project", "backup", "--stop-source", "--without-credentials", "--no-encrypt", "--output", u.Dir+"/a.tar.zst")

	alice := u.Process("componentDetail.alice.pid")
	u.Signal(u.Process("componentDetail.uta.pid"), syscall.SIGKILL)
	u.Contains(pager.Await("opened trading-down"), "UTA has died", "may have reached the broker", "--project default")
	u.Until("it trades again", func() bool { return u.Status("trading.state") == "ready" })
	if !alice.Alive() {
		t.Fatal("Alice was restarted too")
	}
	u.Contains(u.Must("history").Stdout, "restarted UTA: UTA has died")
	u.Must("down")
	u.Equal("the alerts", pager.Summary(), "opened trading-down, ended trading-down")
}

func TestUpDoesNotWaitForASupervisorThatIsBackingOff(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.Must("config", "set", "env.BROKER_SECRET", "hunter2hunter2")
	pager := u.superviseTrading()
	u.Write(u.DefaultHome("fakealice-fail"), "no login with hunter2hunter2")
	u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
	u.Contains(pager.Await("opened crash"), "the Guardian was ended by a signal")
	u.Until("it waits ten seconds", func() bool { return strings.Contains(u.Status("guard.incidents.0.done"), "in 10s") })
	history := u.Must("history").Stdout
	u.Contains(history, "started the Runtime again", "The log of local/default before", "no login with")
	u.Lacks(history, "hunter2")

	u.Remove(u.DefaultHome("fakealice-fail"))
	u.Must("up")
	u.Equal("the restarts that the supervisor made by itself", strings.Repeat("!", strings.Count(u.Must("history").Stdout, "started the Runtime again")), "!!!")
	u.Until("no incident lasts", func() bool { return u.Status("guard.incidents.#") == "0" })
}

func TestUpReplacesAnOldOrFrozenSupervisorAndLeavesTheRuntimeRunning(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	pager := u.superviseTrading()
	guardian := u.Process("owner.pid")
	record := u.Home + testuser.ConfigDir + "/alicectl/services/" + u.Status("aliceProject.id") + "/run.json"
	for name, spoil := range map[string]func(proc.Process){
		"frozen": func(supervisor proc.Process) { u.Signal(supervisor, syscall.SIGSTOP) },
		"of the first release": func(proc.Process) {
			u.Write(record, strings.Replace(u.Read(record), `"watches":true,`, "", 1))
			u.Equal("guarded", u.Status("guard.guarded"), "false")
			u.Contains(u.Must("alerts", "list").Stderr, "of an earlier alicectl", "--project default up\n")
		},
	} {
		before := u.Supervisor()
		spoil(before)
		u.Equal("guarded", u.Must("up", "--json").Field("result.runtime.status.guard.guarded"), "true")
		if before.Alive() || !guardian.Alive() {
			t.Fatalf("a supervisor %s: it is alive: %t; the Guardian is: %t", name, before.Alive(), guardian.Alive())
		}
	}
	u.Equal("the alerts", pager.Summary(), "")
}

func TestASupervisorBringsBackAProjectWhoseBackupWasKilled(t *testing.T) {
	u := newUser(t)
	u.Trader(4 << 20)
	u.superviseTrading()
	// The backup has git read this file, and stays in the middle of its copy until it is killed.
	u.Write(u.DefaultHome("data/notes/.git/config"), "")
	u.Write(u.Dir+"/bin/git", "#!/bin/sh\nwhile kill -0 $PPID; do sleep 0.05; done\n")
	backup := u.Start(words("project backup --stop-source --without-credentials --no-encrypt --output a.tar.zst")...)
	u.Until("the backup holds the project", func() bool { return strings.Contains(u.Status("owner.surface"), "alicectl") })
	u.check(backup.Process.Kill())
	backup.Finish()
	u.AwaitClass("running")
}

func TestASupervisorThatCannotStartItsProjectSaysSoBeforeItExits(t *testing.T) {
	u := newUser(t)
	pager := u.superviseTrading()
	guardian, supervisor := u.Process("owner.pid"), u.Supervisor()
	u.Write(u.Home+testuser.ConfigDir+"/config.json", "{")
	u.Signal(guardian, syscall.SIGKILL)
	u.Contains(pager.Await("opened crash-loop"), "config.json", "has stopped trying")
	u.Until("the supervisor has ended", func() bool { return !supervisor.Alive() })
}

func TestARestartIntoProIsNoAlert(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "readonly")
	pager := u.superviseTrading()
	u.Must("config", "unset", "env.OPENALICE_TRADING_MODE")
	u.Must("restart")
	u.Equal("the mode", u.Status("trading.mode"), "pro")
	u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
	pager.Await("opened crash")
	u.Equal("the alerts", pager.Summary(), "opened crash")
}

func TestAnAdoptedRuntimeComesBackInNoHigherMode(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "readonly")
	u.superviseTrading()
	// The next supervisor finds a Runtime that only its own environment holds to readonly.
	u.Must("config", "unset", "env.OPENALICE_TRADING_MODE")
	u.Signal(u.Supervisor(), syscall.SIGSTOP)
	u.Must("up")
	for range 2 {
		guardian := u.Process("owner.pid")
		u.Signal(guardian, syscall.SIGKILL)
		u.Until("it trades again", func() bool { return !guardian.Alive() && u.Status("trading.state") == "ready" })
		u.Equal("the mode after a crash", u.Status("trading.mode"), "readonly")
	}
	u.Must("restart")
	u.Equal("the mode after a restart", u.Status("trading.mode"), "pro")
}

func TestAnAccountThatGoesOfflineIsAnAlertAndNoRestart(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	pager := u.superviseTrading()
	uta := u.Process("componentDetail.uta.pid")
	u.Write(u.DefaultHome("fakealice-offline"), "")
	u.Contains(pager.Await("opened account-offline"), "is offline", "cannot mend a broker")
	u.Lacks(u.Must("history").Stdout, "restarted")
	if !uta.Alive() {
		t.Fatal("UTA was restarted")
	}
	u.Must("down")
	u.Equal("the alerts", pager.Summary(), "opened account-offline, ended account-offline")
}
