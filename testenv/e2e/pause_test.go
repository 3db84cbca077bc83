package e2e

import (
	"testing"

	"alicectl/agent/proc"
)

func (u user) backUpWithAPause(name string) {
	u.t.Helper()
	backup := u.Must("project", "backup", "--stop-source", "--without-credentials", "--no-encrypt", "--output", name, "--json")
	u.Equal("restarted", backup.Field("result.restarted"), "true")
}

// wantSameLaunch checks that after is a new Guardian, started as the one with that environment was.
func (u user) wantSameLaunch(before proc.Environ, after proc.Process) {
	u.t.Helper()
	for _, name := range words(
		"OPENALICE_APP_HOME OPENALICE_RUNTIME_CONTENT_IDENTITY OPENALICE_WEB_PORT OPENALICE_TRADING_MODE TZ PATH") {
		u.Equal(name, after.Environ().Get(name), before.Get(name))
	}
}

func TestAPauseBringsBackWhatRanAndNotWhatIsSet(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "appDir", u.Checkout("old"))
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "readonly")
	u.Must("up", "--port", u.FreePort())
	plain := u.Env
	u.Env = plain.With("TZ", "Asia/Tokyo")
	u.Must("restart", "--app-dir", u.Checkout("new"))
	u.Env = plain
	before := u.Process("owner.pid").Environ()
	u.backUpWithAPause("first.tar.zst")
	u.wantSameLaunch(before, u.Process("owner.pid"))

	u.Must("config", "set", "appDir", u.Checkout("gone"))
	u.Remove(u.Dir + "/gone")
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "pro")
	u.backUpWithAPause("second.tar.zst")
	u.wantSameLaunch(before, u.Process("owner.pid"))
}

func TestAPauseActivatesNoNewRelease(t *testing.T) {
	user := newUser(t)
	old := user.oldRelease()
	user.Must("up")
	u := user.upgradeFrom(old)
	u.backUpWithAPause("a.tar.zst")
	u.Equal("the version", u.Status("productVersion"), "0.94.0")
	u.want(u.fresh, "pending")
}

func TestAPauseStopsNothingThatItCannotBringBack(t *testing.T) {
	u := newUser(t)
	app := u.Checkout("app")
	u.Must("up", app)
	guardian := u.Process("owner.pid")
	u.Write(app+"/package.json", `{"name":"open-alice","version":"0.99.0","scripts":{"build:server":"true"}}`)
	u.Fails(1, "ENORUNTIME", words("project backup --stop-source --without-credentials --no-encrypt --output a.tar.zst"),
		"now holds version 0.99.0", "restart")
	if !guardian.Alive() {
		t.Fatal("the Runtime was stopped")
	}
}

func TestAPauseKeepsAPortThatAStoppedProjectListsToo(t *testing.T) {
	u := newUser(t)
	u.createProjects("a", "copy")
	port := u.FreePort()
	u.Write(u.Home+"/copy/data/config/ports.json", `{"web":`+port+`}`)
	u.Must("project", "use", "a")
	u.Must("up", "--port", port)
	u.backUpWithAPause("a.tar.zst")
	u.Equal("the address", u.Status("endpoints.web"), "http://127.0.0.1:"+port)
}

func TestAForegroundRuntimeIsNotPausedIntoTheBackground(t *testing.T) {
	u := newUser(t)
	run := u.Start("run", u.Checkout("app"))
	run.Await("Ctrl+C")
	u.Fails(1, "EOWNED", words("project backup --stop-source --no-encrypt --output a.tar.zst"), "foreground")
	u.Equal("the mode", u.Status("owner.mode"), "foreground")
	u.Must("down")
	run.Finish()
}
