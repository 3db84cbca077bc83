package workbench_test

import (
	"testing"

	"alicectl/agent/api"
	"alicectl/origin/workbench"
)

func TestTheWorkbenchShowsTheGuardAndAnIncident(t *testing.T) {
	u := newUser(t)
	u.Write(u.DefaultHome("data/config/accounts.json"), `[{"id":"a","label":"main","presetId":"mock"}]`)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	u.Must("project", "use", "default")
	d := u.openWorkbench(workbench.Launch{})
	d.Await("local/default ◂")
	d.Resize(80, 24)
	d.Press("1")
	t.Log(d.Await("Components", "unguarded, and nobody would be told", "alicectl service install"))
	d.Press("3")
	t.Log(d.Await("Projects", "◂ ▲ unguarded", "nobody would be told"))

	u.LeaveIncident(api.IncidentCrashLoop, "it keeps failing")
	t.Log(d.Await("× incident", "it keeps failing", "alicectl history"))
	d.Press("1")
	screen := d.Await("Components", "it keeps failing", "alicectl history")
	u.Contains(headerOf(screen), "× running", "incident")
	t.Log(screen)
}
