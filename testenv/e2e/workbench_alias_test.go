package e2e

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/origin"
	"alicectl/origin/workbench"
	"alicectl/testenv/browser"
)

// serverWithTwoNames is registered as a and b, and runs one project, live, beside an unused default.
func (u user) serverWithTwoNames() {
	box, _ := u.addMachine("a")
	u.AddHost(box.HostBlock("b"))
	u.Must("machine", "add", "b", "--label", "b", "--yes")
	u.Must("--machine", "a", "create", "alice-project", "--name", "live", "--home", box.Home+"/live", "--yes")
	u.Must("--machine", "a", "up", "--project", "live", "--port", u.FreePort())
}

func TestWorkbenchListsEachUsedProjectOnce(t *testing.T) {
	u := newUser(t)
	u.serverWithTwoNames()
	s := u.sit(workbench.Launch{Selectors: origin.Selectors{Machine: "a"}})
	u.Lacks(s.await("b ○ alias", "› a/live ● running", "2 machines, 2 projects, 1 running"), "a/default ○", "b/live", "b/default")

	// A Default that was chosen under the second name keeps its row.
	u.Must("--machine", "a", "down", "--project", "live")
	u.Must("project", "use", "b/live")
	u.sit(workbench.Launch{}).await("b ○ alias", "› b/live ○ stopped", "2 machines, 2 projects")
}

func TestTheDashboardListsEachUsedProjectOnce(t *testing.T) {
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.serverWithTwoNames()
	r := u.relay(brisk())
	u.answers(r.read("fleet"), http.StatusOK, "machines.2.sameAs", "a")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("b", "note"), "the same machine as a")
	page.await("#summary", "1 running · 2 of 2 machines")
	u.Equal("the rows", page.eval(`[...document.querySelectorAll("[data-project]")].map((row) => row.dataset.key).join()`), "local/default,a/live")
}
