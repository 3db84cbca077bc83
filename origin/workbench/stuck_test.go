package workbench_test

import (
	"syscall"
	"testing"

	"alicectl/origin/workbench"
	"alicectl/testenv/need"
)

func TestWorkbenchForceStopsAFrozenGuardianOnlyOnY(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.Must("up")
	guardian := u.Process("owner.pid")
	u.Signal(guardian, syscall.SIGSTOP)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("› local/default × unhealthy", "K to force stop")

	u.shows(s.Press("x", "y"), "Stopping local/default failed")
	u.shows(s.Press("Esc", "K"), "Force stop local/default?", "its processes are killed")
	u.Lacks(s.Press("Enter"), "Force stop local/default?")
	if !guardian.Alive() {
		t.Fatal("the Guardian was ended without a y")
	}

	u.Contains(s.Press("K", "y"), "local/default: stopped")
	if guardian.Alive() {
		t.Fatal("the frozen Guardian is still there")
	}
	u.WantClass("absent")
	s.Await("› local/default ○ stopped")
	u.Contains(s.Press("K"), "Cannot force stop: it is not running")
}

func TestWorkbenchReplacesAGuardianThatFreezesWhileConnected(t *testing.T) {
	need.Time(t)
	for key, question := range map[string]string{"F": "Force restart box/default?", "T": "Take over box/default?"} {
		t.Run(key, func(t *testing.T) {
			u := newUser(t)
			u.AddMachine("box")
			u.Must("--machine", "box", "up")
			u.Must("project", "use", "box/default")
			guardian := u.Process("owner.pid", "--machine", "box")
			s := u.openWorkbench(workbench.Launch{}, "OPENALICE_TUI_START_VIEW=home")
			s.Await("ssh │ ● running", "╭ Trading")
			u.Contains(s.Press("T"), "Cannot take over: its state is running")

			u.Signal(guardian, syscall.SIGSTOP)
			s.Await("× unhealthy (degraded)", "F to force restart", "T to take over")
			u.shows(s.Press(key), question, "killed")
			u.Lacks(s.Press("y"), "Flight Recorder")
			if guardian.Alive() {
				t.Fatal("the frozen Guardian is still there")
			}
			u.WantClass("running", "--machine", "box")
			s.Await("ssh │ ● running")
		})
	}
}

func TestWorkbenchTakesOverFromAKilledGuardian(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	orphan := u.Process("componentDetail.alice.pid")
	u.Signal(orphan, syscall.SIGSTOP) // so that it cannot follow its Guardian out
	u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("T to take over")
	u.shows(s.Press("T"), "Take over local/default?")
	u.Lacks(s.Press("y"), "Flight Recorder")
	if orphan.Alive() {
		t.Fatal("the orphan is still there")
	}
	u.WantClass("running")
}
