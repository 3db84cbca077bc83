package e2e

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
		original := u.Status("owner.pid")
		u.shell("mkdir copy; tar -C .openalice --exclude '*.sock' -cf - . | tar -C copy -xf -")
		// A backup made of hard links has the live socket too.
		_ = os.Link(u.DefaultHome("state/guardian-control.sock"), u.Home+"/copy/state/guardian-control.sock")

		u.WantClass("absent", "--home", "copy")
		u.Contains(u.Status("detail", "--home", "copy"), "copied from "+u.DefaultHome(""))
		u.Must("create", "alice-project", "--name", "backup", "--home", "copy", "--yes")
		u.Contains(u.Must("up", "--all", "--yes").Stdout, "backup   skipped: never started here")
		u.Equal("stopped", u.Must("down", "--force", "--home", "copy", "--json").Field("result.stopped"), "false")
		u.WantClass("running")
		u.Equal("the original's Guardian", u.Status("owner.pid"), original)
	})
}

func TestProjectsThatShareTheirWorkspacesDoNotEndEachOther(t *testing.T) {
	u := newUser(t)
	u.Env = u.Env.With("AQ_LAUNCHER_ROOT", u.Dir+"/shared")
	app := u.Checkout("app")
	u.Must("up", app)
	u.WantClass("owned_elsewhere", "--home", "second")
	for _, line := range []string{"down", "down --force", "up --takeover " + app} {
		u.Fails(1, "EOWNED", words(line+" --home second"), "another home", "AQ_LAUNCHER_ROOT")
	}
	u.WantClass("running")
}

func TestAnEmptyMountPointIsNotTakenForTheHome(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.Must("down")
	u.Must("create", "alice-project", "--name", "other", "--home", "other", "--yes")
	u.shell("mv .openalice unmounted")
	u.Contains(u.Run("doctor", "--all").Stdout, "local/default:\n[FAIL] home.directory")

	u.shell("mkdir .openalice")
	_, record, _ := strings.Cut(u.Fails(2, "ESTOREDHOMEMISSING", words("up"), "held OpenAlice's data").Field("error.hint"), "that run, ")
	u.shell("rmdir .openalice") // which shows that nothing was put there
	u.Remove(record)
	u.Must("up")
}

func TestARuntimeWhoseLocksWereDeletedIsNotAbsent(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.shell("rm -r .openalice/state .openalice/workspaces/state")
	u.WantClass("owned_elsewhere")
	u.Must("down", "--all", "--yes")
	u.wantNothingLeft()
}

func TestARestartThatCannotSucceedStopsNothing(t *testing.T) {
	u := newUser(t)
	first, second := u.Checkout("first"), u.Checkout("second")
	u.Must("config", "set", "appDir", first)
	u.Must("up", second, "--port", u.FreePort(), "--no-update-check")
	guardian := u.Status("owner.pid")

	u.Write(u.DefaultHome("data/config/engine.json"), `{"a":1,}`)
	u.Fails(1, "EPROJECTCONFIG", words("restart"), "engine.json", "was not stopped")
	u.Remove(u.DefaultHome("data/config/engine.json"))
	if exists("/dev/full") {
		u.Link("/dev/full", u.DefaultHome("state/alicectl.trial"))
		u.Fails(1, "ENOSPC", words("restart"), "was not stopped")
	}
	u.Fails(1, "EADDRINUSE", words("restart --port "+u.occupy()))
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)

	u.Contains(u.Must("restart").Stderr, "provider source from "+first+" takes the place of provider source from "+second,
		"keeping OPENALICE_NO_UPDATE_CHECK")
}

func TestAForcedStopDoesNotClaimSuccessWhileAStartIsOnItsWay(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "prepare", "echo building; read line <\"$HOME/gate\"")
	u.shell("mkfifo gate")
	up := u.Start("up", u.Checkout("app"), "--rebuild")
	up.Await("building")
	u.Fails(1, "ETIMEDOUT", words("down --force --wait 1"), "may yet start it")
	u.shell("echo >gate")
	u.Contains(up.Finish().Stdout, "Provider: source")
}
