package relay_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/testenv/browser"
	"alicectl/testenv/need"
)

func TestTheDashboardShowsTradingAndStartsUTA(t *testing.T) {
	need.Time(t)
	const accounts = `[{"id":"a","label":"<b>main</b>","presetId":"mock"}]`
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	app, copied := u.Checkout("app"), u.NewProject("local", "copy")
	u.Write(u.DefaultHome("data/config/accounts.json"), accounts)
	u.Write(copied+"/data/config/accounts.json", accounts)
	u.Must("up", app, "--port", u.FreePort())
	r := u.relay(checkOften())
	r.connect("local/default")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("local/default", "trading")+".good", "ready")
	page.await(cell("local/default", "mode"), "pro")
	page.await(cell("local/default", "work"), "<b>main</b>: healthy")

	u.Write(u.DefaultHome("fakealice-down"), "")
	page.await(cell("local/default", "trading")+".bad", "down")
	page.await(cell("local/default", "state")+".bad", "running")
	page.await("#selected", "trading down in pro")
	u.Lacks(page.eval("document.body.innerText"), "healthy")
	u.Answers(r.read("status"), http.StatusOK, "targetHealth", "degraded", "targetTrading.state", "down")
	page.screenshot("trading-down")
	page.press("Start UTA local/default")
	page.await(cell("local/default", "reports"), "replaced only by a restart") // the stand-in's UTA lives, as a frozen one does
	u.Remove(u.DefaultHome("fakealice-down"))

	u.Must("up", app, "--project", "copy", "--port", u.FreePort())
	page.await(cell("local/copy", "trading")+".bad", "twice")
	page.await(cell("local/default", "note"), "local/copy also runs in pro")
	page.await("#selected", "trading twice")
	page.screenshot("trading-twice")
}

func TestTheDashboardShowsAStandbyAndAnOriginalThatIsNotRetired(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.Trader(1)
	u.Must("project", "transfer", "--yes", "--keep-source", "--from", "default",
		"--to-machine", "local", "--to-project", "spare", "--to-home", "~/spare")
	page.do(chromedp.Navigate(u.relay(checkOften()).Access.LauncherURL()))
	page.await(cell("local/spare", "trading"), "standby")
	page.await(cell("local/spare", "note"), "copied from local/default")

	u.Write(u.Home+"/spare/.alicectl-role.json",
		`{"name":"active","unretired":[{"machine":"local","project":"default","home":"`+u.DefaultHome("")+`"}]}`)
	for _, project := range []string{"local/spare", "local/default"} {
		page.await(cell(project, "trading")+".bad", "at risk")
		page.await(cell(project, "note"), "is not retired")
	}
}
