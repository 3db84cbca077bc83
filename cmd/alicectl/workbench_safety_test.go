package main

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
	u.contains(s.press("p"), "Setup: local/beta")
	u.contains(s.press("Down", "Down", "Down", "Enter", "false", "Enter"), "Set updateChecks for local/beta")
	u.contains(u.Must("config", "show", "--project", "beta").Stdout, "updateChecks  false")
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
	u.contains(s.press("x"), "Cannot stop: it is not running")
	u.lacks(s.press("Down"), "local/lab-a")
}

func TestWorkbenchKeepsTheHighlightWhenItsMachineIsRemoved(t *testing.T) {
	u := newUser(t)
	u.addMachine("box")
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped")
	u.contains(s.press("Down"), "Start box/default")
	u.Must("machine", "remove", "box", "--yes")
	s.await("▲ removed")
	u.contains(s.press("Enter"), "Cannot refresh: box is removed")
	u.lacks(s.press("Up"), "removed")
	u.wantClass("absent")
}

func TestWorkbenchSetupAddsAVariableAndAsksBeforeRemovingIt(t *testing.T) {
	u := newUser(t)
	s := u.sit(workbench.Launch{})
	s.await("local/default ○ stopped")
	u.contains(s.press("p", "a", "PATH", "Enter", "/bin", "Enter"), "cannot hold PATH")
	u.lacks(s.press("a", "TOKEN", "Enter", "hunter2"), "hunter2")
	s.press("Enter")
	u.contains(s.press("End"), "env.TOKEN", "(hidden)")
	u.contains(s.press("i"), "Remove env.TOKEN of local/default?")
	s.press("Enter")
	u.contains(u.Must("config", "show").Stdout, "env.TOKEN")
	s.press("i", "y")
	u.lacks(u.Must("config", "show").Stdout, "env.TOKEN")
}

func TestWorkbenchFinishesALocalRestartAfterDetaching(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	old := u.process("owner.pid")
	term := u.inTerminal("/bin/sh")
	term.run("export LANG=C.UTF-8; alicectl --project default; echo status $?")
	term.await("Latency")
	u.Write(u.defaultHome("fakealice-linger"), "")
	term.press("", "r")
	term.await("Restart local/default?")
	term.press("", "y")
	u.awaitClass("stopping")
	term.press("", "q")
	term.await("runs to its end")
	u.remove(u.defaultHome("fakealice-linger"))
	term.await("status 0")
	u.Until("the old Guardian is gone", func() bool { return !old.Alive() })
	u.wantClass("running")
}
