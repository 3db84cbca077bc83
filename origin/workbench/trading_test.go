package workbench_test

import (
	"testing"

	"alicectl/origin/workbench"
)

func TestTheWorkbenchShowsTwoProjectsOnOneAccount(t *testing.T) {
	const accounts = `[{"id":"a","label":"main\u001b[2J","presetId":"mock"}]`
	u := newUser(t)
	app := u.Checkout("app")
	u.Must("create", "alice-project", "--name", "copy", "--home", u.Home+"/copy", "--yes")
	u.Write(u.DefaultHome("data/config/accounts.json"), accounts)
	u.Write(u.Home+"/copy/data/config/accounts.json", accounts)
	u.Write(u.DefaultHome("fakealice-staged"), "")
	u.Must("up", app, "--port", u.FreePort())
	u.Must("up", app, "--project", "copy", "--port", u.FreePort())
	u.Must("project", "use", "default")
	d := u.openWorkbench(workbench.Launch{})
	d.Await("twice in pro", "local/default ◂")
	d.Press("1")
	screen := d.Await("Components", "local/copy also runs in pro", "1 order awaiting approval", `main\x1b[2J`)
	u.Contains(headerOf(screen), "× running", "twice in pro")
	t.Log(screen)
	screen = d.Resize(60, 16)
	u.Contains(headerOf(screen), "default", "× twice in pro")
	d.Resize(80, 24)
	t.Log(d.Read())
	t.Log(d.Press("3"))
	u.Contains(d.Read(), "× trading twice")
}

func TestTheWorkbenchShowsAStandbyAndAnOriginalThatIsNotRetired(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	u.Must("project", "transfer", "--yes", "--keep-source", "--from", "default",
		"--to-machine", "local", "--to-project", "spare", "--to-home", "~/spare")
	u.Must("up", u.Checkout("app"), "--project", "spare", "--port", u.FreePort())
	u.Must("project", "use", "spare")
	d := u.openWorkbench(workbench.Launch{})
	d.Await("standby in lite", "copied from local/default")

	u.Write(u.Home+"/spare/.alicectl-role.json",
		`{"name":"active","unretired":[{"machine":"local","project":"default","home":"`+u.DefaultHome("")+`"}]}`)
	u.Contains(headerOf(d.Await("ENOTRETIRED")), "× at risk")
}
