package main

import (
	"os"
	"strings"
	"testing"
)

func (u user) shell(script string) {
	u.t.Helper()
	if result := u.StartCommand(u.Command("sh", "-ec", script)).Finish(); result.Status != 0 {
		u.t.Fatalf("%s: %+v", script, result)
	}
}

func TestACopyOfARunningHomeHasNoHoldOnTheOriginal(t *testing.T) {
	forEachGuardian(t, func(u user) {
		u.Must("up", "--port", u.FreePort())
		original := u.status("owner.pid")
		u.shell("mkdir copy; tar -C .openalice --exclude '*.sock' -cf - . | tar -C copy -xf -")
		// A backup made of hard links has the live socket too.
		_ = os.Link(u.defaultHome("state/guardian-control.sock"), u.Home+"/copy/state/guardian-control.sock")

		u.wantClass("absent", "--home", "copy")
		u.contains(u.status("detail", "--home", "copy"), "copied from "+u.defaultHome(""))
		u.Must("create", "alice-project", "--name", "backup", "--home", "copy", "--yes")
		u.contains(u.Must("up", "--all", "--yes").Stdout, "backup   skipped: never started here")
		u.equal("stopped", u.Must("down", "--force", "--home", "copy", "--json").Field("result.stopped"), "false")
		u.wantClass("running")
		u.equal("the original's Guardian", u.status("owner.pid"), original)
	})
}

func TestProjectsThatShareTheirWorkspacesDoNotEndEachOther(t *testing.T) {
	u := newUser(t)
	u.Env = u.Env.With("AQ_LAUNCHER_ROOT", u.Dir+"/shared")
	app := u.Checkout("app")
	u.Must("up", app)
	u.wantClass("owned_elsewhere", "--home", "second")
	for _, line := range []string{"down", "down --force", "up --takeover " + app} {
		u.fails(1, "EOWNED", words(line+" --home second"), "another home", "AQ_LAUNCHER_ROOT")
	}
	u.wantClass("running")
}

func TestAnEmptyMountPointIsNotTakenForTheHome(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.Must("down")
	u.Must("create", "alice-project", "--name", "other", "--home", "other", "--yes")
	u.shell("mv .openalice unmounted")
	u.contains(u.Run("doctor", "--all").Stdout, "local/default:\n[FAIL] home.directory")

	u.shell("mkdir .openalice")
	_, record, _ := strings.Cut(u.fails(2, "ESTOREDHOMEMISSING", words("up"), "held OpenAlice's data").Field("error.hint"), "that run, ")
	u.shell("rmdir .openalice") // which shows that nothing was put there
	u.remove(record)
	u.Must("up")
}

func TestARuntimeWhoseLocksWereDeletedIsNotAbsent(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.shell("rm -r .openalice/state .openalice/workspaces/state")
	u.wantClass("owned_elsewhere")
	u.Must("down", "--all", "--yes")
	u.wantNothingLeft()
}

func TestARestartThatCannotSucceedStopsNothing(t *testing.T) {
	u := newUser(t)
	first, second := u.Checkout("first"), u.Checkout("second")
	u.Must("config", "set", "appDir", first)
	u.Must("up", second, "--port", u.FreePort(), "--no-update-check")
	guardian := u.status("owner.pid")

	u.Write(u.defaultHome("data/config/engine.json"), `{"a":1,}`)
	u.fails(1, "EPROJECTCONFIG", words("restart"), "engine.json", "was not stopped")
	u.remove(u.defaultHome("data/config/engine.json"))
	if exists("/dev/full") {
		u.Link("/dev/full", u.defaultHome("state/alicectl.trial"))
		u.fails(1, "ENOSPC", words("restart"), "was not stopped")
	}
	u.fails(1, "EADDRINUSE", words("restart --port "+u.occupy()))
	u.equal("the Guardian", u.status("owner.pid"), guardian)

	u.contains(u.Must("restart").Stderr, "provider source from "+first+" takes the place of provider source from "+second, "keeping OPENALICE_NO_UPDATE_CHECK")
}

func TestAForcedStopDoesNotClaimSuccessWhileAStartIsOnItsWay(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "prepare", "echo building; read line <\"$HOME/gate\"")
	u.shell("mkfifo gate")
	up := u.Start("up", u.Checkout("app"), "--rebuild")
	up.Await("building")
	u.fails(1, "ETIMEDOUT", words("down --force --wait 1"), "may yet start it")
	u.shell("echo >gate")
	u.contains(up.Finish().Stdout, "Provider: source")
}
