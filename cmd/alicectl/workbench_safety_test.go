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
