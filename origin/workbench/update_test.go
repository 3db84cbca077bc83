package workbench_test

import (
	"testing"

	"alicectl/agent/api"
	"alicectl/origin/workbench"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
)

func TestTheUpdateKeyAsksAndThenUpdates(t *testing.T) {
	need.Time(t)
	need.Program(t, "git")
	u := newUser(t)
	server := mirror.Start(t)
	server.Publish(api.ChannelStable, mirror.Fake(programs.Path("fakealice"), "0.94.0"))
	u.Env = server.Use(u.Env)
	u.Must("install")
	u.Trader(1)
	u.Must("up", "--port", u.FreePort())
	server.Publish(api.ChannelStable, mirror.Fake(programs.Path("fakealice"), "0.95.0"))

	d := u.openWorkbench(workbench.Launch{})
	d.Await("local/default", "running")
	u.shows(d.Press("U"), "Update local/default?", "does not trade while that is tried")
	d.Press("Enter")
	u.Equal("the release after Enter", u.Status("productVersion"), "0.94.0")
	d.Press("U", "y")
	u.Equal("the release", u.Status("class")+" "+u.Status("productVersion"), "running 0.95.0")
}
