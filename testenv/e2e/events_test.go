package e2e

import (
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// story is the actions of the history, commands and events alike.
func (u user) story(args ...string) string {
	history := u.Must(append([]string{"history", "--json"}, args...)...)
	return strings.ReplaceAll(rows(history, "result.changes", "action"), "\n", ", ")
}

func TestACrashIsShownUntilUpOrDownAndStaysInTheHistory(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "pro")
	u.Must("up", u.Checkout("app"))
	crash := func() {
		u.Signal(u.Process("componentDetail.alice.pid"), syscall.SIGKILL)
		u.AwaitClass("absent")
	}
	crash()
	before := u.Snapshot(u.Home)
	u.Contains(u.Status("crash.cause"), "Alice (pid ", "was killed")
	u.Equal("trading", u.Status("trading.state"), "down")
	u.Contains(u.Must("status").Stdout, "Runtime: absent", "Crashed: at ")
	all := u.Run("status", "--all")
	u.Contains(strings.Join(strings.Fields(all.Stdout), " "), "default crashed pro down")
	u.Contains(all.Stderr, "crashed at ", "was killed")
	u.doctor().finds("runtime.last-run", "fail", "crashed")
	u.Contains(u.story(), "up, crashed")
	u.Equal("the files after status, doctor and history", u.Snapshot(u.Home), before)

	u.Write(u.DefaultHome("fakealice-fail"), "no")
	u.Fails(1, "EEARLYEXIT", words("up"))
	u.Contains(u.Status("crash.cause"), "was killed")
	u.Remove(u.DefaultHome("fakealice-fail"))
	u.Must("up")
	u.Equal("the crash after up", u.Status("crash"), "")
	crash()
	u.Must("down", "--all", "--yes")
	u.Equal("the crash after down", u.Status("crash")+u.Status("trading.state"), "off")
	_, story, _ := strings.Cut(u.story("--since", "1h"), ", ")
	u.Equal("the history", story, "up, crashed, up, up, outage ended, crashed, down, outage ended")
	u.Equal("the history since now", u.story("--since", "1ns"), "")
	u.Fails(2, "EUSAGE", words("history --since yesterday"), "--since must be a duration")
}

func TestAStopThatSomebodyAskedForIsNoCrash(t *testing.T) {
	need.Time(t)
	forEachGuardian(t, func(u user) {
		u.Must("up")
		u.Must("restart")
		u.Signal(u.Process("owner.pid"), syscall.SIGTERM)
		u.AwaitClass("absent")
		u.Equal("the crash after a signal", u.Status("crash"), "")
		u.doctor().finds("runtime.last-run", "warn", "other than down")

		run := u.Start("run")
		u.AwaitClass("running")
		u.check(run.Process.Signal(syscall.SIGINT))
		run.Finish()
		u.Equal("the crash after Ctrl+C", u.Status("crash"), "")
		if story := u.story(); !strings.HasSuffix(story, "up, restart, shut down") {
			u.t.Fatalf("the history is %s", story)
		}
	})
}

func TestARestartThatLeavesTheProjectStoppedIsACrash(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.Write(u.DefaultHome("fakealice-fail"), "no")
	u.Fails(1, "EEARLYEXIT", words("restart"))
	u.Contains(u.Status("crash.cause"), "could not be started again")
	u.Equal("trading in lite", u.Status("trading.state"), "off")
}

func TestTheHistoryHoldsChangesOfModeAndVersionOnce(t *testing.T) {
	u := newUser(t)
	app := u.Checkout("app")
	u.Must("up", app)
	u.Write(u.DefaultHome("data/config/trading.json"), `{"mode":"pro"}`)
	u.Write(app+"/package.json", strings.ReplaceAll(u.Read(app+"/package.json"), "0.90.0", "0.91.0"))
	u.Must("restart")
	u.Write(u.DefaultHome("fakealice-down"), "")
	u.Run("up")
	u.Run("up")
	u.Remove(u.DefaultHome("fakealice-down"))
	u.Must("up")
	u.Equal("the history", u.story(), "up, restart, version changed, mode changed, up, trading down, up, up, outage ended")
	u.Contains(u.Must("history").Stdout, "from 0.90.0 to 0.91.0", "from lite to pro")
	u.Must("mode", "readonly")
	u.Must("restart")
	u.Equal("the history of a mode command", u.story("--limit", "2"), "mode readonly, restart")
}

func TestAStartThatARestartOvertakesSucceedsAndOneThatADownOvertakesFails(t *testing.T) {
	for _, c := range []struct {
		first, second string
		status        int
	}{{"up", "restart", 0}, {"restart", "restart", 0}, {"up", "down", 1}} {
		t.Run(c.first+" and "+c.second, func(t *testing.T) {
			u := newUser(t)
			u.Must("config", "set", "appDir", u.Checkout("app"))
			u.Write(u.DefaultHome("fakealice-hold"), "")
			first := u.Start(c.first)
			u.AwaitClass("starting")
			guardian := u.Process("owner.pid")
			second := u.Start(c.second)
			u.Until("the first Guardian is gone", func() bool { return !guardian.Alive() })
			u.Remove(u.DefaultHome("fakealice-hold"))
			if one, two := first.Finish(), second.Finish(); one.Status != c.status || two.Status != 0 {
				t.Fatalf("%+v\n%+v", one, two)
			}
			u.Lacks(u.story(), "crashed", "shut down")
		})
	}
}

func TestAServiceRecordsACrashAndItsOwnStop(t *testing.T) {
	u := newServiceUser(t)
	u.exits(0, "config set appDir "+u.Checkout("app"))
	unit := u.install("--port " + u.FreePort())
	first := u.exits(0, "status --json")
	u.Signal(u.processAt(first, guardianPID), syscall.SIGKILL)
	u.awaitSupervised(func(now testuser.Result) bool { return now.Field(guardianPID) != first.Field(guardianPID) })
	u.Until("the outage has ended", func() bool { return strings.Contains(u.exits(0, "history").Stdout, "outage ended") })
	u.exits(0, "restart")
	u.manager("stop", unit)
	u.Until("it has stopped", func() bool { return u.exits(0, "status --json").Field("result.status.class") == "absent" })
	u.Equal("the crash", u.exits(0, "status --json").Field("result.status.crash"), "")
	history := u.exits(0, "history --json", "the Guardian was ended by a signal (killed)", "its service was stopped")
	u.Contains(rows(history, "result.changes", "action"), "service install\ncrashed\nsupervisor\noutage ended\nrestart\nshut down")
}
