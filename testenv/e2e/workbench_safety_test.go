package e2e

import (
	"testing"

	"alicectl/origin"
	"alicectl/origin/workbench"
)

func TestWorkbenchSetupNamesTheProjectThatItChanges(t *testing.T) {
	u := newUser(t)
	for _, key := range []string{"alpha", "beta"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
	}
	s := u.sit(workbench.Launch{Selectors: origin.Selectors{Project: "beta", Home: u.Home + "/alpha"}})
	s.await("› local/alpha ○ stopped")
	u.Contains(s.press("p"), "Setup: local/beta")
	u.Contains(s.press("Down", "Down", "Down", "Enter", "false", "Enter"), "Set updateChecks for local/beta")
	u.Contains(u.Must("config", "show", "--project", "beta").Stdout, "updateChecks  false")
}

func TestWorkbenchKeepsTheHighlightWhenItsProjectLeavesTheFilter(t *testing.T) {
	u := newUser(t)
	for _, key := range []string{"lab-a", "lab-b"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
		u.Must("up", "--project", key)
	}
	s := u.sit(workbench.Launch{})
	s.await("local/lab-a ● running", "local/lab-b ● running")
	s.press("f", "running", "Enter")
	s.await("› local/lab-a ● running")
	u.Must("down", "--project", "lab-a")
	s.await("› local/lab-a ○ stopped")
	u.Contains(s.press("x"), "Cannot stop: it is not running")
	u.Lacks(s.press("Down"), "local/lab-a")
}

func TestWorkbenchKeepsTheHighlightWhenItsMachineIsRemoved(t *testing.T) {
	u := newUser(t)
	u.addMachine("box")
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped")
	u.Contains(s.press("Down"), "Start box/default")
	u.Must("machine", "remove", "box", "--yes")
	s.await("▲ removed")
	u.Contains(s.press("Enter"), "Cannot refresh: box is removed")
	u.Lacks(s.press("Up"), "removed")
	u.WantClass("absent")
}

func TestWorkbenchSetupAddsAVariableAndAsksBeforeRemovingIt(t *testing.T) {
	u := newUser(t)
	s := u.sit(workbench.Launch{})
	s.await("local/default ○ stopped")
	u.Contains(s.press("p", "a", "PATH", "Enter", "/bin", "Enter"), "cannot hold PATH")
	u.Lacks(s.press("a", "TOKEN", "Enter", "hunter2"), "hunter2")
	s.press("Enter")
	u.Contains(s.press("End"), "env.TOKEN", "(hidden)")
	u.Contains(s.press("i"), "Remove env.TOKEN of local/default?")
	s.press("Enter")
	u.Contains(u.Must("config", "show").Stdout, "env.TOKEN")
	s.press("i", "y")
	u.Lacks(u.Must("config", "show").Stdout, "env.TOKEN")
}

func TestWorkbenchFinishesALocalRestartAfterDetaching(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	old := u.Process("owner.pid")
	term := u.inTerminal("/bin/sh")
	term.run("export LANG=C.UTF-8; alicectl --project default; echo status $?")
	term.await("Latency")
	u.Write(u.DefaultHome("fakealice-linger"), "")
	term.press("", "r")
	term.await("Restart local/default?")
	term.press("", "y")
	u.AwaitClass("stopping")
	term.press("", "q")
	term.await("runs to its end")
	u.Remove(u.DefaultHome("fakealice-linger"))
	term.await("status 0")
	u.Until("the old Guardian is gone", func() bool { return !old.Alive() })
	u.WantClass("running")
}
