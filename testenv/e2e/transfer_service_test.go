package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

const transferHere = "project transfer --from default --to-machine local --to-project lab --to-home ~/lab"

func TestATransferThatRetiresItsSourceDisablesTheService(t *testing.T) {
	u := newServiceUser(t)
	u.Trader(1)
	unit := u.install("--port " + u.FreePort())
	done := u.exits(0, transferHere+" --yes --stop-source", "retired so that only the new copy can trade")
	u.Lacks(done.Stdout+done.Stderr, "are not copied", "not alicectl's", "disabled")
	if exists(u.state + "/enabled") {
		t.Fatal("the service is still enabled")
	}
	u.awaitFinalExit("0")
	u.manager("start", unit)
	u.awaitFinalExit("0")
	u.exits(1, "up", "retired")
	u.exits(0, "status", "Runtime: absent")
}

// stalledBackup is a backup that has stopped a service's Runtime, and waits for finish.
func (u serviceUser) stalledBackup() (finish func()) {
	u.Write(u.DefaultHome("data/notes/.git/config"), "")
	u.install("--port " + u.FreePort())
	before := u.exits(0, "status --json")
	// Git is run only for the copy, with the Runtime stopped.
	u.Write(u.Dir+"/bin/git", `#!/bin/sh
cd "$STATE" || exit
touch copying
until [ -e proceed ]; do sleep 0.05; done
`)
	backup := u.Start(words("project backup --stop-source --without-credentials --no-encrypt --output a.tar.zst")...)
	u.Until("the copy has begun", func() bool { return exists(u.state + "/copying") })
	return func() {
		u.Write(u.state+"/proceed", "")
		if done := backup.Finish(); done.Status != 0 || !strings.Contains(done.Stdout, "running again") {
			u.t.Fatalf("%+v", done)
		}
		after := u.exits(0, "status --json", `"class":"running"`)
		u.Equal("the Guardian's parent", strconv.Itoa(u.processAt(after, guardianPID).Parent), after.Field(servicePID))
		u.Equal("the address", after.Field("result.status.endpoints.web"), before.Field("result.status.endpoints.web"))
	}
}

func TestABackupKeepsTheServiceWaitingAndThenStartsIt(t *testing.T) {
	u := newServiceUser(t)
	finish := u.stalledBackup()
	u.Lacks(u.exits(0, "status --json").Stdout, `"class":"running"`, `"class":"starting"`)
	finish()
	u.exits(0, "project restore a.tar.zst --verify", "is whole")
}

func TestABackupIgnoresHowTheServiceFailedDuringTheCopy(t *testing.T) {
	u := newServiceUser(t)
	finish := u.stalledBackup()
	config := u.Home + testuser.ConfigDir + "/config.json"
	supervisor := u.processAt(u.exits(0, "status --json"), servicePID)
	u.Write(config, "{")
	u.Signal(supervisor, syscall.SIGKILL)
	u.awaitFinalExit("78")
	u.Remove(config)
	finish()
}

func TestATransferWarnsOfAServiceThatItCannotDisable(t *testing.T) {
	u := newServiceUser(t)
	u.Trader(1)
	theirs := u.Home + "/.config/systemd/user/desk.service"
	u.Write(theirs, "[Service]\nExecStart=/usr/bin/openalice run --home %h/.openalice\nRestart=always\n")
	u.exits(0, transferHere+" --plan", theirs, "both copies trade")
	u.Contains(u.exits(0, transferHere+" --yes").Stderr, theirs)
}

func TestNoCopyTradesBesideAServiceThatWouldOverruleARetirement(t *testing.T) {
	u := newServiceUser(t)
	u.Trader(1)
	theirs := u.Home + "/.config/systemd/user/desk.service"
	const unit = "[Service]\nExecStart=/usr/bin/openalice run --home %h/.openalice\nRestart=always\n"
	u.Write(theirs, unit+"Environment=OPENALICE_TRADING_MODE=pro\n")
	u.exits(1, transferHere+" --yes", theirs, "would trade beside its copy")
	u.exits(0, transferHere+" --yes --keep-source")
	u.exits(1, "project promote lab --yes", theirs, "would trade beside its copy")
	u.exits(0, "status --project lab", "standby")
	u.Write(theirs, unit+"EnvironmentFile=-%h/none.env\nEnvironmentFile=%h/desk*.env\n")
	u.Write(u.Home+"/desk1.env", "TZ=UTC\r\nOPENALICE_TRADING_MODE=\"pro\"\r\n")
	u.exits(1, "project promote lab --yes", "desk1.env", "would trade beside its copy")
	u.Write(u.Home+"/desk1.env", "# OPENALICE_TRADING_MODE=pro\n")
	u.exits(0, "project promote lab --yes", "Promoted", "may start the project even once it is retired")
}

func TestAServiceBringsBackWhatABackupPaused(t *testing.T) {
	u := newServiceUser(t)
	u.Write(u.DefaultHome("data/note"), "something to copy")
	u.exits(0, "config set env.OPENALICE_TRADING_MODE readonly")
	u.install("--port " + u.FreePort())
	mode := func() string {
		return u.processAt(u.exits(0, "status --json"), guardianPID).Environ().Get("OPENALICE_TRADING_MODE")
	}
	u.exits(0, "config set env.OPENALICE_TRADING_MODE pro")
	u.exits(0, "project backup --stop-source --without-credentials --no-encrypt --output a.tar.zst", "running again")
	u.Equal("the mode after the backup", mode(), "readonly")
	u.exits(0, "restart")
	u.Equal("the mode after a restart", mode(), "pro")
}
