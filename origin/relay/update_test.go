package relay_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"alicectl/agent/api"
	"alicectl/testenv/browser"
	releases "alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

func TestTheDashboardUpdatesAProject(t *testing.T) {
	need.Time(t)
	need.Program(t, "git")
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	server := releases.Start(t)
	server.Publish(api.ChannelStable, releases.Fake(programs.Path("fakealice"), "0.94.0"))
	u.Env = server.Use(u.Env)
	u.Must("install")
	u.Trader(1)
	u.Must("up", "--port", u.FreePort())
	server.Publish(api.ChannelStable, releases.Fake(programs.Path("fakealice"), "0.95.0"))
	r := u.relay(checkOften())
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("local/default", "version"), "0.94.0")
	page.do(chromedp.EmulateViewport(360, 800))
	u.Equal("the buttons that their words do not fit", page.eval(`[...document.querySelectorAll(".project button")]
		.filter((button) => button.scrollWidth > button.clientWidth).map((button) => button.innerText).join()`), "")

	page.press("Update local/default")
	page.await("#confirm", "does not trade while that is tried")
	u.Equal("the release before the answer", u.Status("productVersion"), "0.94.0")
	page.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	page.await(cell("local/default", "progress"), "Updating")
	page.screenshot("updating")
	page.await(cell("local/default", "version"), "0.95.0")
	page.await(cell("local/default", "state"), "running")
	u.Equal("the release", u.Status("release.version"), "0.95.0")
}

func TestTheDashboardShowsTheLastGoodBackup(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.Trader(1)
	u.Must("project", "backup", "--no-encrypt", "--without-credentials", "--output", "no-good.tar.zst")
	r := u.relay(checkOften())
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	backup := cell("local/default", "backup")
	page.await(backup, "never")

	u.Must("project", "backup", "--no-encrypt", "--output", "good.tar.zst")
	made, err := time.Parse(time.RFC3339, u.Status("backup.lastGood.createdAt"))
	u.Check(err)
	page.await(backup+".dim", made.Local().Format("2006-01-02 15:04"))

	records, _ := filepath.Glob(u.Home + testuser.ConfigDir + "/alicectl/backups/*.json")
	u.Write(strings.TrimSuffix(records[0], ".json")+".schedule", "{")
	page.await(backup+".warn", made.Local().Format("2006-01-02 15:04"))
	page.await(cell("local/default", "concerns"), "the schedule of backups cannot be read")
	page.screenshot("backup")
}
