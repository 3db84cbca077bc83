package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

const (
	guardianPID = "result.status.owner.pid"
	servicePID  = "result.service.pid"
)

func (u serviceUser) processAt(status testuser.Result, field string) proc.Process {
	u.t.Helper()
	pid, _ := strconv.Atoi(status.Field(field))
	process, found := proc.Find(pid)
	if !found {
		u.t.Fatalf("%s is not running: %s", field, status.Stdout)
	}
	return process
}

func TestAServiceTakesOverARuntimeAndBringsItBack(t *testing.T) {
	u := newServiceUser(t)
	port := u.FreePort()
	u.exits(0, "config set env.BROKER_KEY hunter2")
	u.exits(0, "up --port "+port+" "+u.Checkout("app"))
	status := u.exits(0, "status --json")
	u.Equal("what up and status asked of the manager", u.Read(u.state+"/orders"), "")
	u.exits(2, "service install", "stop the running Runtime", "start provider source", "--yes confirms it")
	unit := u.install("")
	u.Lacks(u.Read(unit), "hunter2", string(u.Programs)+"/alicectl")
	u.exits(0, "doctor --wait 30", "[PASS] service.survival: survives a crash: yes; a logout: yes; a reboot: yes")

	// SIGTERM makes the Guardian exit 0, as the loss of its lock does.
	for _, blow := range []struct {
		field  string
		signal syscall.Signal
	}{{}, {guardianPID, syscall.SIGKILL}, {guardianPID, syscall.SIGTERM}, {"result.status.componentDetail.alice.pid", syscall.SIGKILL}} {
		before := status
		if blow.field != "" {
			uta := u.processAt(status, "result.status.componentDetail.uta.pid")
			u.Signal(u.processAt(status, blow.field), blow.signal)
			u.Until("the old UTA is gone", func() bool { return !uta.Alive() })
		}
		status = u.awaitSupervised(func(now testuser.Result) bool { return now.Field(guardianPID) != before.Field(guardianPID) })
		u.Equal("the address", status.Field("result.status.endpoints.web"), "http://127.0.0.1:"+port)
	}
	u.Equal("the setting", u.processAt(status, guardianPID).Environ().Get("BROKER_KEY"), "hunter2")
}

func TestAServiceThatWasKilledKeepsItsRuntimeOrClearsItsOrphans(t *testing.T) {
	u := newServiceUser(t)
	u.exits(0, "config set appDir "+u.Checkout("app"))
	u.install("--port " + u.FreePort())
	first := u.exits(0, "status --json")
	u.Signal(u.processAt(first, servicePID), syscall.SIGKILL)
	second := u.awaitSupervised(func(now testuser.Result) bool { return now.Field(servicePID) != first.Field(servicePID) })
	u.Equal("the Guardian", second.Field(guardianPID), first.Field(guardianPID))

	// SIGABRT ends a Go program as a panic does.
	u.Signal(u.processAt(second, servicePID), syscall.SIGABRT)
	second = u.awaitSupervised(func(now testuser.Result) bool { return now.Field(servicePID) != second.Field(servicePID) })

	uta := u.processAt(second, "result.status.componentDetail.uta.pid")
	u.Signal(u.processAt(second, guardianPID), syscall.SIGKILL)
	u.awaitSupervised(func(now testuser.Result) bool { return now.Field(guardianPID) != first.Field(guardianPID) })
	if uta.Alive() {
		t.Fatal("the orphaned UTA trades beside the new one")
	}
}

func TestUpRestartAndDownGoThroughTheService(t *testing.T) {
	u := newServiceUser(t)
	unit := u.install("--port " + u.FreePort())
	u.exits(0, "logs", "serving "+u.DefaultHome(""))
	u.exits(0, "restart")
	status := u.exits(0, "status --json")
	u.Equal("the Guardian's parent", strconv.Itoa(u.processAt(status, guardianPID).Parent), status.Field(servicePID))
	u.exits(2, "restart --provider builtin", "runs as a service", "config set provider builtin")

	u.exits(0, "down")
	u.awaitFinalExit("0")
	u.manager("start", unit) // as a boot would
	u.awaitFinalExit("0")
	u.exits(0, "status", "Runtime: absent", "Supervised by: systemd user unit", "stays down until up")
	u.exits(0, "--doctor --all", "stays down until up")

	u.exits(0, "up")
	u.exits(0, "config set retired true")
	u.manager("restart", unit)
	u.awaitFinalExit("0") // retiring it has stopped it, as down does
	u.exits(1, "service doctor", "[CRITICAL] start_would_fail", "retired", "Survives a reboot: no")
	u.exits(0, "service uninstall --yes", "Service: uninstalled")
	if exists(unit) || exists(u.state+"/enabled") {
		t.Fatal("the unit is still there, or enabled")
	}
	u.exits(0, "history", "service install", "service uninstall")
}

func TestAServiceNeverRunsAHomeThatItsProjectHasLeft(t *testing.T) {
	u := newServiceUser(t)
	u.exits(0, "create alice-project --yes --name lab --home "+u.Home+"/lab")
	unit := u.install("--project lab --port " + u.FreePort())
	u.manager("stop", unit)
	u.Remove(u.Home + testuser.ConfigDir + "/config.json")
	u.manager("start", unit)
	u.awaitFinalExit("78")
	u.Contains(u.Read(u.state+"/journal"), "no longer the home of project lab")
	u.exits(0, "service uninstall --yes --home "+u.Home+"/lab", "Service: uninstalled")
}

func TestInstallStopsNothingThatItCannotReplace(t *testing.T) {
	u := newServiceUser(t)
	u.Env = u.Env.With("OPENALICE_TRADING_MODE", "readonly")
	u.exits(0, "up --port "+u.FreePort())
	u.Env = u.Env.Without("OPENALICE_TRADING_MODE")
	guardian := u.Status("owner.pid")
	u.exits(2, "service install --yes", "the running Runtime has OPENALICE_TRADING_MODE")
	u.exits(0, "config set env.OPENALICE_TRADING_MODE readonly")

	theirs := u.Home + "/.config/systemd/user/desk.service"
	u.Write(theirs, "[Service]\nExecStart=/usr/bin/openalice run --home %h/.openalice\n")
	u.exits(1, "service install --yes", theirs, "or may be, a service for")
	u.Write(theirs, "[Service]\nExecStart=/usr/bin/openalice run --home ~/.openalice\n")
	u.exits(1, "service install --yes", theirs, "or may be, a service for")
	u.Remove(theirs)

	u.Write(u.state+"/refuse-enable", "")
	u.exits(1, "service install --yes", "was not installed", "Access denied")
	u.exits(0, "service uninstall", "not installed")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)
	u.Remove(u.state + "/refuse-enable")

	u.Write(u.state+"/refuse-enable-linger", "")
	unit := u.exits(0, "service install --yes --json", "sudo loginctl enable-linger", `"reboot":{"answer":"no"`).
		Field("result.service.path")
	edited := u.Read(unit) + "# mine\n"
	u.Write(unit, edited)
	u.exits(1, "service install --yes", "does not change it")
	u.exits(1, "service uninstall --yes", "does not change it")
	u.Equal("the unit", u.Read(unit), edited)
}

func TestPrintWritesTheFileAloneToStandardOutput(t *testing.T) {
	u := newServiceUser(t)
	printed := u.exits(0, "--print-service", "systemctl --user enable openalice-")
	u.Equal("the file", printed.Stdout, u.exits(0, "service print --json").Field("result.content"))
	u.Write(u.Home+"/saved.service", printed.Stdout)
	u.exits(0, "service doctor --service-path saved.service", "[OK] executable_present", "[OK] home_pinned", "unit_not_loaded")

	for _, scope := range []string{"user", "system --user trader"} {
		plist := u.exits(0, "service print --platform darwin --scope "+scope, "launchd will discard")
		u.Lacks(plist.Stdout, "StandardOutPath", "StandardErrorPath")
	}
	u.Lacks(u.exits(0, "service print --scope system --user trader --home /srv/lab", "User=trader", "sudo install").Stdout, u.Home)
	u.exits(2, "service print --scope system --user 00", "must not run as root", "--user NAME")
	u.exits(2, "service print --platform windows", "not supported on Windows")
	if os.Getuid() == 0 {
		u.Fails(2, "EUSAGE", words("service install --yes"), "must not run as root")
	}
}

func TestAServiceIsPrintedAndAuditedOnItsOwnMachine(t *testing.T) {
	u := newServiceUser(t).user
	box := u.Machine(sshd.Options{Env: []string{"STATE=" + u.Env.Get("STATE")}})
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	unit := u.Must(words("--machine box service print --scope system --user trader")...).Stdout
	u.Contains(unit, `"OPENALICE_HOME=`+box.Home+`/.openalice"`)
	u.Write(box.Home+"/old.service", unit+"[Service]\nKillMode=mixed\n")
	audit := u.Run(words("--machine box service doctor --json --service-path ~/old.service")...)
	u.Equal("the status", strconv.Itoa(audit.Status), "1")
	u.Equal("the services", rows(audit, "result.services", "path", "scope"), box.Home+"/old.service system")
	u.Contains(rows(audit, "result.findings", "severity", "code"), "critical kill_mode_destroys_terminals")
}

func TestARuntimeIsNotStoppedForAServiceThatCannotRun(t *testing.T) {
	u := newServiceUser(t)
	u.exits(0, "up --port "+u.FreePort())
	guardian := u.Status("owner.pid")
	for _, log := range []string{u.Home + "/nowhere/service.log", u.Home} {
		u.exits(2, "service install --yes --log "+log, "cannot be written")
	}
	u.Write(u.state+"/unrunnable", "")
	u.exits(1, "service install --yes", "was not stopped", "could not run its program")
	u.exits(1, "restart", "was not stopped")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)
}

func TestAServiceIsFoundHoweverItsHomeIsSpelled(t *testing.T) {
	u := newServiceUser(t)
	u.Write(u.Home+"/disk/lab/state/note", "")
	u.Link("disk", u.Home+"/link")
	unit := u.install("--home " + u.Home + "/disk/lab --port " + u.FreePort())
	linked := " --home " + u.Home + "/link/lab"
	u.exits(0, "status"+linked, "Supervised by: systemd user unit")
	u.exits(0, "down"+linked)
	u.awaitFinalExit("0")
	u.exits(0, "service uninstall --yes"+linked, "Service: uninstalled")
	if exists(unit) {
		t.Fatal("the unit is still there")
	}
}

func TestARestartStopsNothingThatTheServiceWouldRefuseToStart(t *testing.T) {
	u := newServiceUser(t)
	u.exits(0, "create alice-project --yes --name lab --home "+u.Home+"/lab")
	unit := u.install("--project lab --port " + u.FreePort())
	lab := " --home " + u.Home + "/lab"
	guardian := u.exits(0, "status --json"+lab).Field(guardianPID)
	_, root, _ := strings.Cut(u.Read(unit), "OPENALICE_SUPERVISOR_HOME=")
	root, _, _ = strings.Cut(root, `"`)
	for config, said := range map[string]string{
		"{": "without the configuration", `{"schemaVersion":2}`: "only as the home of project lab",
	} {
		u.Write(root+"/config.json", config)
		u.Contains(u.Run(words("restart"+lab)...).Stderr, said)
		u.Equal("the Guardian", u.exits(0, "status --json"+lab).Field(guardianPID), guardian)
	}
}
