package workbench_test

import (
	"strings"
	"testing"

	"alicectl/origin"
	"alicectl/origin/workbench"
)

func TestWorkbenchSetupNamesTheProjectThatItChanges(t *testing.T) {
	u := newUser(t)
	for _, key := range []string{"alpha", "beta"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
	}
	s := u.openWorkbench(workbench.Launch{Selectors: origin.Selectors{Project: "beta", Home: u.Home + "/alpha"}})
	s.Await("› local/alpha ○ stopped")
	u.Contains(s.Press("p"), "Setup: local/beta")
	u.Contains(s.Press("Down", "Down", "Down", "Enter", "false", "Enter"), "Set updateChecks for local/beta")
	u.Contains(strings.Join(strings.Fields(u.Must("config", "show", "--project", "beta").Stdout), " "), "updateChecks false")
}

func TestWorkbenchKeepsTheHighlightWhenItsProjectLeavesTheFilter(t *testing.T) {
	u := newUser(t)
	for _, key := range []string{"lab-a", "lab-b"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
		u.Must("up", "--project", key)
	}
	s := u.openWorkbench(workbench.Launch{})
	s.Await("local/lab-a ● running", "local/lab-b ● running")
	s.Press("f", "running", "Enter")
	s.Await("› local/lab-a ● running")
	u.Must("down", "--project", "lab-a")
	s.Await("› local/lab-a ○ stopped")
	u.Contains(s.Press("x"), "Cannot stop: it is not running")
	u.Lacks(s.Press("Down"), "local/lab-a")
}

func TestWorkbenchKeepsTheHighlightWhenItsMachineIsRemoved(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped")
	u.Contains(s.Press("Down"), "Start box/default")
	u.Must("machine", "remove", "box", "--yes")
	s.Await("▲ removed")
	u.Contains(s.Press("Enter"), "Cannot refresh: box is removed")
	u.Lacks(s.Press("Up"), "removed")
	u.WantClass("absent")
}

func TestWorkbenchSetupAddsAVariableAndAsksBeforeRemovingIt(t *testing.T) {
	u := newUser(t)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("local/default ○ stopped")
	u.Contains(s.Press("p", "a", "PATH", "Enter", "/bin", "Enter"), "cannot hold PATH")
	u.Lacks(s.Press("a", "TOKEN", "Enter", "hunter2"), "hunter2")
	s.Press("Enter")
	u.Contains(s.Press("End"), "env.TOKEN", "(hidden)")
	u.Contains(s.Press("i"), "Remove env.TOKEN of local/default?")
	s.Press("Enter")
	u.Contains(u.Must("config", "show").Stdout, "env.TOKEN")
	s.Press("i", "y")
	u.Lacks(u.Must("config", "show").Stdout, "env.TOKEN")
}

func TestWorkbenchFinishesALocalRestartAfterDetaching(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	old := u.Process("owner.pid")
	term := u.InTerminal("/bin/sh")
	term.Run("export LANG=C.UTF-8; alicectl --project default; echo status $?")
	term.Await("╭ Trading")
	u.Write(u.DefaultHome("fakealice-linger"), "")
	term.Press("", "r")
	term.Await("Restart local/default?")
	term.Press("", "y")
	u.AwaitClass("stopping")
	term.Press("", "q")
	term.Await("runs to its end")
	u.Remove(u.DefaultHome("fakealice-linger"))
	term.Await("status 0")
	u.Until("the old Guardian is gone", func() bool { return !old.Alive() })
	u.WantClass("running")
}
