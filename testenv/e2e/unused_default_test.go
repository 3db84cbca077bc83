package e2e

import "testing"

func TestACommandThatLandsOnAnUnusedDefaultNamesTheOthers(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.Equal("the warnings of a machine with no other project", u.Must("--machine", "box", "down").Stderr, "")
	u.Must("--machine", "box", "create", "alice-project", "--name", "live", "--home", box.Home+"/live", "--yes")
	u.Contains(u.Must("--machine", "box", "down").Stderr, "box also has live (stopped)")

	u.Must("--machine", "box", "up", "--project", "live", "--port", u.FreePort())
	failed := u.Fails(1, "ENOPROJECTNAMED", words("--machine box down"), "nothing was stopped", "live (running)")
	u.Equal("what to try", failed.Field("error.nextActions.0"), "alicectl --machine box down --project live")
	status := u.Must("--machine", "box", "status", "--json")
	u.Equal("the class", status.Field("result.status.class"), "absent")
	u.Contains(status.Field("warnings"), "live (running)")
	u.Equal("the warnings when it is named", u.Must("--machine", "box", "down", "--project", "default").Stderr, "")

	u.Must("project", "use", "box/default")
	failed = u.Fails(1, "ENOPROJECTNAMED", words("down"))
	u.Equal("what to try after the Default led there", failed.Field("error.nextActions.0"), "alicectl --machine box down --project live")

	u.Contains(u.Must("up", "--port", u.FreePort()).Stderr, "live (running)")
	u.Must("down")
	u.Equal("the warnings once it has been used", u.Must("down").Stderr, "")

	u.Must("create", "alice-project", "--name", "lab", "--home", "lab", "--yes")
	u.Contains(u.Must("--machine", "local", "restart", "--port", u.FreePort()).Stderr, "this machine also has lab (stopped)")
}

func TestAnUnusedDefaultIsInNoListForPeople(t *testing.T) {
	u := newUser(t)
	lists := []string{"project list", "status --all", "machine inspect local", "doctor --all", "down --all --yes", "service doctor --all"}
	u.Contains(u.Must("project", "list").Stdout, " default ")
	u.Must("create", "alice-project", "--name", "lab", "--home", "lab", "--yes")
	// OpenAlice's installer, and what all projects share, make the directory too.
	for _, file := range []string{"bin/readme", "cli/readme", "provider-keys.json", "state/remote-targets.json"} {
		u.Write(u.DefaultHome(file), "{}")
	}
	for _, list := range lists {
		shown := u.Run(words(list)...).Stdout
		u.Contains(shown, " lab ")
		u.Lacks(shown, " default ")
	}
	u.Contains(u.Must("machine", "inspect").Stdout, "0 of 1 running")
	u.Equal("the JSON list", rows(u.Must("project", "list", "--json"), "projects", "key", "unused"), "default true\nlab")
	u.Equal("the JSON inventory", rows(u.Must("machine", "inspect", "--json"), "machines.0.projects", "key", "hidden"), "default true\nlab")

	watch := u.Start("watch", "--all", "--interval", "1")
	watch.Await("local/lab is stopped")
	u.Lacks(watch.SoFar().Stdout, "default")

	// This is what a run under OpenAlice's own CLI leaves.
	u.Write(u.DefaultHome("data/config/_meta.json"), "{}")
	for _, list := range lists {
		u.Contains(u.Run(words(list)...).Stdout, " default ")
	}
}

func TestADefaultWhoseDiskIsMissingStaysInSight(t *testing.T) {
	u := newUser(t)
	u.Must("create", "alice-project", "--name", "lab", "--home", "lab", "--yes")
	u.Link(u.Dir+"/unmounted", u.DefaultHome(""))
	u.Contains(u.Must("project", "list").Stdout, " default ")
}
