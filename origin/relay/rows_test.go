package relay_test

import (
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/probe"
	"alicectl/testenv/browser"
	"alicectl/testenv/need"
	"alicectl/testenv/webuser"
)

func labelled(label string) string { return fmt.Sprintf(`button[aria-label^=%q]`, label) }

// centre scrolls to an element, and returns where it is.
func (t tab) centre(selector string) (x, y float64) {
	t.T.Helper()
	_, err := fmt.Sscan(t.eval(fmt.Sprintf(`{
		const node = document.querySelector(%q);
		node.scrollIntoView({block: "nearest"});
		const box = node.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2].join(" ")
	}`, selector)), &x, &y)
	t.Check(err)
	return x, y
}

// settle waits until a button would take a click.
func (t tab) settle(selector string) {
	t.T.Helper()
	t.Until(selector+" has stopped moving", func() bool {
		return t.eval(fmt.Sprintf(`String(performance.now() - document.querySelector(%q)?.movedAt > 700)`, selector+"[aria-disabled=false]")) == "true"
	})
}

func (t tab) clickOn(selector string) {
	t.T.Helper()
	t.do(chromedp.MouseClickXY(t.centre(selector)))
}

// hurry makes every later click seem to come just after any later move, however slow this machine is. A reload ends that.
func (t tab) hurry() {
	t.eval(`{ const now = performance.now.bind(performance); performance.now = () => now() + 1e6 }; ""`)
}

func (t tab) wantIgnored(selector string) {
	t.T.Helper()
	t.eval(`document.getElementById("tip").textContent = ""`)
	t.clickOn(selector)
	t.await("#tip", "nothing was done")
}

func TestTheDashboardIsSafeToClickAndKeepsWhatWentWrong(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	r := u.relay(checkOften())
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await("#next", "alicectl machine add")
	page.screenshot("first-run")

	port := u.reservedPort()
	for key, port := range map[string]int{"first": port, "second": u.reservedPort()} {
		u.NewProject("local", key)
		u.Must("config", "set", "port", strconv.Itoa(port), "--project", key)
	}
	page.startsOnlyWhatWasAimedAt(r, port)
	page.bringsAMachineBack(r)

	u.Must("up", u.Checkout("app"), "--project", "first")
	u.Signal(u.Process("owner.pid", "--project", "first"), syscall.SIGKILL)
	page.await(cell("local/first", "note"), "may still be trading")
	page.await(cell("local/first", "remedies"), "Take over")
	r.connect("box/default")
	page.await("#selected", "Disconnect")
	for _, width := range []int64{360, 390, 900, 1400} {
		page.do(chromedp.EmulateViewport(width, 800))
		u.Equal(fmt.Sprint("what does not fit in ", width), page.eval(`[...document.querySelectorAll("body *")].filter((node) =>
			!node.closest(".details") && (node.getBoundingClientRect().right > document.documentElement.clientWidth ||
			node.matches("button") && node.scrollWidth > node.clientWidth)).map((node) => node.outerHTML).join()`), "")
		page.screenshot(fmt.Sprint("dashboard-", width))
	}
}

// startsOnlyWhatWasAimedAt takes the port of the project named first, so that its start fails.
func (t tab) startsOnlyWhatWasAimedAt(r testRelay, port int) {
	taken, err := probe.Listen(t.T.Context(), port)
	t.Check(err)
	defer taken.Close()
	t.await(cell("local/second", "state"), "stopped")

	// A failure moves the next row.
	t.settle(labelled("Start local/first"))
	t.hurry()
	t.clickOn(labelled("Start local/first"))
	t.await(cell("local/first", "reports"), "Start failed")
	t.wantIgnored(labelled("Start local/second"))
	t.WantClass("absent", "--project", "second")

	// A success turns Start into Open.
	t.do(chromedp.Reload())
	t.settle(labelled("Start local/second"))
	t.hurry()
	t.clickOn(labelled("Start local/second"))
	t.await(labelled("Open local/second")+"[aria-disabled=false]", "Open")
	t.wantIgnored(labelled("Open local/second"))
	t.Answers(r.read("startup-target"), http.StatusOK, "target", "null")

	// A question's own button appears under the finger.
	t.do(chromedp.EmulateViewport(390, 800), chromedp.Reload())
	t.settle(labelled("Stop local/second"))
	t.hurry()
	t.clickOn(labelled("Stop local/second"))
	t.await("#confirm", "Stop")
	t.wantIgnored("#confirm .danger")
	t.screenshot("confirm-390")
	t.do(chromedp.Reload())
	t.WantClass("running", "--project", "second")

	// The failure has outlasted a success and three reloads. One from a script is shown too.
	t.await(cell("local/first", "reports"), strconv.Itoa(port))
	t.settle(labelled("Dismiss local/first"))
	t.clickOn(labelled("Dismiss local/first"))
	t.Until("the failure is gone", func() bool { return t.eval(`String(document.querySelectorAll(".report").length)`) == "0" })
	t.Answers(r.post("projects/control", webuser.Keys("local/first", "start")), http.StatusBadGateway, "report", "2")
	t.await(cell("local/first", "reports"), "Start failed")
}

func TestAMachineThatIsOfflineAtTheStartHasTheRowsOfItsLastReading(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	box, link := u.AddMachine("box")
	u.NewProject("box", "lab")
	authorized := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	link.Cut()

	r := u.relay(checkOften())
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("box/lab", "state"), "unknown")
	page.await("#board", "from an earlier reading")
	u.Equal("the row's disabled buttons", page.eval(`String(document.querySelectorAll('button[aria-label$="box/lab"][aria-disabled=true]').length)`), "4")
	page.screenshot("offline-at-start")
	u.Write(box.AuthorizedKeysFile, authorized)
	page.press("Retry box")
	page.await(cell("box/lab", "state"), "stopped")
}

func (t tab) bringsAMachineBack(r testRelay) {
	box, link := t.AddMachine("box")
	t.RunNamed("far", box.Home+"/.openalice", 0)
	t.await(cell("box/default", "state"), "running")
	authorized := t.Read(box.AuthorizedKeysFile)
	t.Write(box.AuthorizedKeysFile, "")
	link.Cut()
	t.await(cell("box", "signal"), "unauthorized")

	t.do(chromedp.Navigate("about:blank"))
	t.Until("the relay has stopped reading", func() bool { // and so begins again with the next follower
		for first := range r.Monitor.Follow(t.T.Context()) {
			return first.Machines[1].Issue == nil
		}
		return false
	})
	t.do(chromedp.Navigate(r.Access.LauncherURL()))
	t.await(cell("box", "note"), "Press Retry")
	t.await(cell("box/default", "uptime"), "last seen running")
	t.do(chromedp.EmulateViewport(900, 800))
	t.screenshot("unauthorized")
	t.Write(box.AuthorizedKeysFile, authorized)
	t.press("Retry box")
	t.await(cell("box/default", "state"), "running")
	t.Answers(r.post("retry", `{"machine":"nowhere"}`), http.StatusBadRequest)
}
