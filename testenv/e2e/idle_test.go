package e2e

import (
	"os"
	"regexp"
	"syscall"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

const droppedNotice = "dropping 1 order awaiting approval"

func (u user) stageOrder() { u.Write(u.DefaultHome("fakealice-staged"), "") }

func TestAPlannedStopOfABusyProjectNeedsInterrupt(t *testing.T) {
	for name, command := range map[string]string{
		"restart":  "restart --yes",
		"mode":     "mode pro --yes",
		"backup":   "project backup --stop-source --no-encrypt --output a.tar.zst",
		"transfer": "project transfer --from default --to-machine box --to-project lab --to-home ~/lab --stop-source --yes",
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			if name == "transfer" {
				u.AddMachine("box")
				u.installOn("box")
			}
			u.startTrading()
			u.Must("mode", "readonly")
			u.stageOrder()
			u.Write(u.DefaultHome("fakealice-task"), "")
			guardian := u.Status("owner.pid")
			u.Fails(1, "ENOTIDLE", words(command+" --idle-wait 0"), "1 order awaiting approval, 1 task running", "--interrupt")
			u.Equal("the Guardian", u.Status("owner.pid"), guardian)
			u.wantMode("readonly")
			if exists(u.Home + "/a.tar.zst") {
				t.Fatal("a backup was written")
			}

			said := u.Must(words(command + " --interrupt")...).Stderr
			u.Contains(said, droppedNotice)
			u.Lacks(said, "PRIVATE")
			saved := regexp.MustCompile(`saved in (\S+\.json)`).FindStringSubmatch(said)[1]
			u.Contains(u.Read(saved), "PRIVATE")
			info, err := os.Stat(saved)
			u.check(err)
			u.Equal("the file's mode", info.Mode().String(), "-rw-------")
		})
	}
}

func TestAServiceChangeOfABusyProjectNeedsInterrupt(t *testing.T) {
	need.Time(t)
	u := newServiceUser(t)
	u.giveAccount(u.DefaultHome(""))
	u.exits(0, "up --port "+u.FreePort()+" "+u.Checkout("app"))
	u.stageOrder()
	for _, command := range []string{"service install --yes", "service uninstall --yes"} {
		guardian := u.exits(0, "status --json").Field(guardianPID)
		u.exits(1, command+" --idle-wait 0", "ENOTIDLE")
		u.Equal("the Guardian", u.exits(0, "status --json").Field(guardianPID), guardian)
		u.exits(0, command+" --interrupt", droppedNotice)
	}
}

func TestARolloutStopsAtABusyProject(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.startTradingIn("local", u.Home, "a")
	u.startTradingIn("local", u.Home, "b")
	u.Write(u.Home+"/a/fakealice-staged", "")
	u.Fails(2, "EUSAGE", words("restart --all --idle-wait soon"), "--idle-wait must be from 0 to 600 seconds")
	refused := u.Fails(1, "EFLEET", words("restart --all --yes --idle-wait 0"))
	u.Contains(rows(refused, "result.targets", "project", "state", "error.code"), "a failed ENOTIDLE\nb not-attempted")
	done := u.Must(words("restart --all --yes --interrupt --json")...)
	u.Contains(rows(done, "result.targets", "project", "state", "warnings.0.message"), "a done "+droppedNotice+"\nb done")
}

func TestATerminalIsAskedBeforeOrdersAreDropped(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.startTrading()
	u.stageOrder()
	guardian := u.Process("owner.pid")
	term := u.InTerminal("/bin/sh")
	term.Run("alicectl restart --yes --idle-wait 0; echo status $?")
	u.Contains(term.Await("Go ahead? [y/N]"), "1 order awaiting approval")
	term.Press("", "Enter")
	term.Await("ENOTIDLE\nstatus 1")
	if !guardian.Alive() {
		t.Fatal("the project was restarted without a yes")
	}

	for _, command := range []string{"restart --operation-id first", "restart --all --yes"} {
		term.Run("alicectl " + command + " --idle-wait 0; echo status $?")
		term.Await("Go ahead? [y/N]")
		term.Press("y", "Enter")
		u.Contains(term.Await("status 0"), droppedNotice)
	}
	u.Contains(rows(u.Must("history", "--json"), "result.changes", "operationId", "state"), "first failed\nfirst/interrupt done")

	term.Run("alicectl project backup --stop-source --idle-wait 0 --output a.age; echo status $?")
	for _, step := range [][2]string{{"Passphrase of the backup", "secret"}, {"The same again", "secret"}, {"Go ahead? [y/N]", "y"}} {
		term.Await(step[0])
		term.Press(step[1], "Enter")
	}
	u.Contains(term.Await("status 0"), droppedNotice, "The project is running again")

	u.Must("mode", "readonly")
	term.Run("alicectl mode pro --idle-wait 0; echo status $?")
	for _, question := range []string{"can place real orders? [y/N]", "Go ahead? [y/N]"} {
		term.Await(question)
		term.Press("y", "Enter")
	}
	u.Contains(term.Await("status 0"), droppedNotice, "Mode: pro, confirmed")
}

// waitInTerminal runs a command on a busy project, and returns once it waits. Only a terminal shows that.
func (u user) waitInTerminal(command string) testuser.Terminal {
	u.t.Helper()
	u.stageOrder()
	term := u.InTerminal("/bin/sh")
	term.Run("alicectl " + command + " --idle-wait 600; echo status $?")
	term.Await("for the project to be idle: 1 order awaiting approval")
	return term
}

func TestARestartGoesAheadOnceTheOrderHasCleared(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	guardian := u.Process("owner.pid")
	term := u.waitInTerminal("restart")
	u.Remove(u.DefaultHome("fakealice-staged"))
	u.Lacks(term.Await("status 0"), "dropping")
	if guardian.Alive() {
		t.Fatal("the project was not restarted")
	}
}

func TestDownCancelsARestartThatWaits(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	term := u.waitInTerminal("restart")
	// The waiting restart gets to see a Runtime that is stopping, and must not take it for an unhealthy one.
	u.Write(u.DefaultHome("fakealice-linger"), "")
	down := u.Start("down")
	u.Contains(term.Await("\nstatus "), "stopped while this command waited", "status 1")
	u.Remove(u.DefaultHome("fakealice-linger"))
	u.Contains(down.Finish().Stderr, droppedNotice)
	u.WantClass("absent")
}

func TestTheBrakeCancelsAHigherModeThatWaits(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.Must("mode", "readonly")
	term := u.waitInTerminal("mode pro --yes")
	u.Must("mode", "readonly", "--all")
	u.Remove(u.DefaultHome("fakealice-staged"))
	u.Contains(term.Await("\nstatus "), "status 1", "while this command waited")
	u.wantMode("readonly")
}

func TestAnUnhealthyRuntimeIsNotWaitedFor(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.startTrading()
	u.stageOrder()
	u.Signal(u.Process("owner.pid"), syscall.SIGSTOP)
	u.Contains(u.Must(words("restart --force --idle-wait 600")...).Stderr, "orders are dropped")
}

func TestDroppedOrdersAreToldAgainWithARecordedResult(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.stageOrder()
	u.Must(words("down --operation-id once")...)
	// A command whose link was lost learns its result in the same way.
	u.Contains(u.Must(words("down --operation-id once")...).Stderr, "nothing was done again", droppedNotice, positionsNotice)
}

// pauseForBackup starts a backup of a trading project, and holds it in its pause by freezing its link.
// It returns selectors that reach the project over another link, and a function that lets the backup go on.
func (u user) pauseForBackup() (selectors []string, backup *testuser.Job, thaw func()) {
	u.t.Helper()
	box, link := u.AddMachine("box")
	u.Must("machine", "add", box.Alias, "--label", "direct", "--yes")
	selectors = u.startTradingIn("direct", box.Home, "lab")
	home := box.Home + "/lab"
	u.Must(append(words("mode pro --yes"), selectors...)...) // so that the backup lists OpenAlice's file
	u.Write(home+"/data/archive", u.Trader(48<<20))          // more than the link takes unread, and sent before that file
	guardian := u.Process("owner.pid", selectors...)
	u.Write(home+"/fakealice-linger", "")
	backup = u.Start(words("project backup --machine box --project lab --stop-source --no-encrypt --output a.tar.zst --json")...)
	u.AwaitClass("stopping", selectors...)
	link.Freeze()
	u.Remove(home + "/fakealice-linger")
	u.Until("the backup holds the home", func() bool { return !guardian.Alive() && exists(home+"/state/runtime.lock") })
	return selectors, backup, link.Thaw
}

func (u user) finishBackup(backup *testuser.Job, thaw func()) testuser.Result {
	u.t.Helper()
	thaw()
	result := backup.Finish()
	if result.Status != 0 {
		u.t.Fatalf("the backup failed: %+v", result)
	}
	return result
}

func TestDownDuringABackupKeepsTheProjectStopped(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	lab, backup, thaw := u.pauseForBackup()
	u.Contains(u.Must(append(words("down"), lab...)...).Stderr, "stays stopped afterwards", positionsNotice)
	u.Equal("restarted", u.finishBackup(backup, thaw).Field("result.restarted"), "false")
	u.WantClass("absent", lab...)
}

func TestTheBrakeDuringABackupHoldsAfterIt(t *testing.T) {
	u := newUser(t)
	lab, backup, thaw := u.pauseForBackup()
	u.Must(words("mode readonly --all --machine direct")...)
	u.Equal("restarted", u.finishBackup(backup, thaw).Field("result.restarted"), "true")
	u.WantClass("running", lab...)
	u.wantMode("readonly", lab...)
	u.Must(words("project restore a.tar.zst --verify")...)
}
