package relay_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/agent/api"
	"alicectl/testenv/browser"
	"alicectl/testenv/need"
)

func TestTheDashboardShowsTheGuardAndAnIncident(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.Write(u.DefaultHome("data/config/accounts.json"), `[{"id":"a","label":"main","presetId":"mock"}]`)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	r := u.relay(checkOften())
	r.connect("local/default")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("local/default", "guard")+".warn", "unguarded")
	page.await(cell("local/default", "concerns"), "Try: alicectl service install")

	u.LeaveIncident(api.IncidentCrashLoop, "<b>it</b> keeps failing")
	page.await(cell("local/default", "concerns")+" .bad", "<b>it</b> keeps failing")
	page.await(cell("local/default", "health"), "degraded")
	page.await("#selected", "incident")
	page.await("#summary", "1 open incident")
	u.Answers(r.read("status"), http.StatusOK, "targetHealth", "degraded")
	page.screenshot("incident")
}
