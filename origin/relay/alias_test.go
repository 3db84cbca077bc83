package relay_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/testenv/browser"
	"alicectl/testenv/need"
)

func TestTheDashboardListsEachUsedProjectOnce(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.ServerWithTwoNames()
	r := u.relay(checkOften())
	u.Answers(r.read("fleet"), http.StatusOK, "machines.2.sameAs", "a")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("b", "note"), "the same machine as a")
	page.await("#summary", "1 running · 2 of 2 machines")
	u.Equal("the rows", page.eval(`[...document.querySelectorAll("[data-project]")].map((row) => row.dataset.key).join()`), "local/default,a/live")
}
