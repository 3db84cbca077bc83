package relay_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"alicectl/probe/health"
	"alicectl/testenv/browser"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/need"
)

// tab is a page in headless Chromium.
type tab struct {
	user
	ctx context.Context
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.T.Helper()
	t.Check(chromedp.Do(t.ctx, steps...))
}

// eval is a script's result, or its error, which a page that is loading may give.
func (t tab) eval(script string) string {
	result, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		return err.Error()
	}
	return result
}

// await waits until the first element that selector finds shows the text.
func (t tab) await(selector, text string) {
	t.T.Helper()
	t.Until(selector+" shows "+text, func() bool {
		return strings.Contains(t.eval(fmt.Sprintf(`[document.querySelector(%q)].filter((e) => e?.checkVisibility())[0]?.innerText ?? ""`, selector)), text)
	})
}

// press uses the keyboard on a button, once that is enabled.
func (t tab) press(label string) {
	t.T.Helper()
	button := fmt.Sprintf(`button[aria-label=%q][aria-disabled=false]`, label)
	t.await(button, words(label)[0])
	t.do(chromedp.Focus(chromedp.CSS(button)), chromedp.KeyEvent(kb.Enter))
}

// screenshot saves the page in light and dark, if ALICECTL_SCREENSHOTS names a directory.
func (t tab) screenshot(name string) {
	dir := os.Getenv("ALICECTL_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		t.Check(err)
		picture, err := chromedp.Run(t.ctx, chromedp.FullScreenshot(100))
		t.Check(err)
		t.Check(os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), picture, 0o600))
	}
}

func cell(pair, part string) string { return fmt.Sprintf(`[data-key=%q] [data-part=%s]`, pair, part) }

func TestTheDashboardShowsWhatTheCommandLineDoes(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	box, link := u.AddMachine("box")
	u.RunNamed("far", box.Home+"/.openalice", 0)
	u.RunNamed("sick", u.NewProject("local", "paper"), 0).Sick.Store(true)
	u.Write(u.DefaultHome("logs/server.log"), "") // an unused default project has no row
	u.Must("config", "set", "port", u.FreePort())
	r := u.relay(checkOften())
	both := func(pair, row, state string) {
		t.Helper()
		page.await(cell(pair, "state"), health.State(state).Word())
		u.Equal("the command line's state", u.Must("machine", "inspect", "--json").Field(row+".state"), state)
		u.Answers(r.read("fleet"), http.StatusOK, row+".state", state)
	}

	page.do(chromedp.Navigate(r.URL))
	page.await("#locked", "needs the relay's token")
	page.do(chromedp.KeyEvent("wrong"), chromedp.KeyEvent(kb.Enter))
	page.await("#refused", "not this relay's")
	page.screenshot("locked")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	both("local/default", "machines.0.projects.0", "absent")
	u.Equal("the address bar", page.eval("location.href"), r.URL+"/")

	page.press("Start local/default")
	both("local/default", "machines.0.projects.0", "running")
	page.await(cell("local/default", "health"), "healthy")
	u.Equal("the focus after a redraw", page.eval("document.activeElement.ariaLabel"), "Open local/default")
	u.Must("machine", "rename", "box", "--label", "<b>Box</b>", "--yes")
	page.await(cell("box", "name"), "<b>Box</b>")
	page.await(cell("box/default", "uptime"), "2h 3m")

	page.eval(`window.open = (address) => { window.opened = address }; ""`)
	page.press("Open box/default")
	page.await("#selected", "healthy")
	u.Until("the target is opened", func() bool { return page.eval(`window.opened ?? ""`) == r.read("status").Field("targetUrl") })
	page.await(cell("box/default", "default"), "Default")
	page.screenshot("dashboard")

	page.press("Stop local/default")
	page.await("#confirm", "Stop Default AliceProject on This computer?")
	page.screenshot("confirm")
	page.do(chromedp.KeyEvent(kb.Enter)) // on Cancel
	u.WantClass("running", "--machine", "local")
	page.press("Stop local/default")
	page.await("#confirm", "Stop")
	page.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	both("local/default", "machines.0.projects.0", "absent")

	link.Close()
	page.await(cell("box", "signal"), "offline")
	page.await(cell("box/default", "state"), "unknown")
	page.await("#selected", "reconnecting")
	page.screenshot("dashboard-outage")

	r.Close()
	page.await("#live", "the relay does not answer")
	page.await(cell("local/paper", "state"), "unknown")
	page.await("#lost", "alicectl relay --dashboard")
	page.screenshot("lost")
}

func TestAnOpenDashboardComesBackWithTheNextRelaysLink(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	old := tab{u, browser.Start(t)}
	r := u.relay(checkOften())
	old.do(chromedp.Navigate(r.Access.LauncherURL()))
	old.await("#live", "live")
	r.Close()
	old.await("#lost", "this tab then comes back")
	u.Start("relay", "--no-open", "--port", u.PortOf(r.URL))
	old.await("#refused", "started again")

	ctx, closeTab := chromedp.NewContext(old.ctx)
	defer closeTab()
	fresh := tab{u, ctx}
	fresh.do(chromedp.Navigate(r.URL + "/#token=wrong"))
	fresh.await("#refused", "not this relay's")
	u.Equal("the old tab's token", old.eval(`sessionStorage.getItem("token")`), r.token)
	fresh.do(chromedp.Navigate(r.Access.LauncherURL()))
	fresh.await("#live", "live")
	closeTab()
	old.await("#live", "live")
	old.await("#next", "alicectl machine add")
}

func TestABrowserIsNotLedToSendAnOrderTwice(t *testing.T) {
	need.Time(t)
	var orders atomic.Int64
	r, address, _ := behindGate(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			fmt.Fprint(w, "<!doctype html><h1>desk")
			return
		}
		orders.Add(1)
		w.Header().Set("Content-Length", "100")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	page := tab{r.user, browser.Start(t)}
	page.do(chromedp.Navigate(address))
	page.await("h1", "desk")
	r.Equal("the outcome", page.eval(`fetch("/api/order", {method: "POST", body: "buy"}).then((r) => r.text()).catch(() => "broken")`), "broken")
	if n := orders.Load(); n != 1 {
		t.Fatalf("the order arrived %d times", n)
	}
}

func TestTheDashboardDoubtsARelayThatIsSuspended(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.RunNamed("first", u.DefaultHome(""), 0)
	job := u.Start("relay", "--no-open", "--json")
	job.Await("targetUrl")
	page.do(chromedp.Navigate(job.SoFar().Field("result.dashboard")))
	page.await("#selected", "healthy")

	u.Check(job.Process.Signal(syscall.SIGSTOP))
	page.eval(`{ const now = Date.now; Date.now = () => now() + 60000 }; ""`)
	page.await("#live", "the relay does not answer")
	u.Lacks(page.eval("document.body.innerText"), "healthy")
	u.Check(job.Process.Signal(syscall.SIGCONT))
	page.await("#selected", "healthy")
	u.Interrupt(job)
}

func TestATargetsPageRecoversAndReachesNothingElse(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	box, link := u.AddMachine("box")
	fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: box.Home + "/.openalice", Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "<!doctype html><input><h1>the page at "+r.URL.Path)
	})})
	r := u.relay(checkOften())
	address := r.connect("box/default")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await("#selected", "healthy")
	page.do(chromedp.Navigate(r.URL + "/inbox"))
	page.await("h1", "the page at /inbox")

	u.Equal("what the page finds", page.eval(fmt.Sprintf(`(async () => [
		sessionStorage.length,
		await fetch(%[1]q + "status").then(() => "read", () => "refused"),
		await fetch(%[1]q + "disconnect", {method: "POST", headers: {authorization: %[2]q}}).then(() => "used", () => "refused"),
	].join())()`, r.URL+"/relay/v1/", "Bearer "+r.token)), "0,refused,refused")

	cutAndFreeze(link)
	r.awaitStatus("forwardOpen", "false")
	page.do(chromedp.Navigate(address + "/issues"))
	page.await("#heading", "Default AliceProject on box cannot be reached")
	u.Until("the page gives the cause", func() bool {
		return page.eval(`document.getElementById("cause").innerText`) == r.read("status").Field("targetIssue.message")
	})
	page.screenshot("outage")
	link.Thaw()
	page.await("h1", "the page at /issues")

	// A page that is already there is told too, and is reloaded because a request of its own has failed.
	outage := func() {
		t.Helper()
		page.awaitNotice("")
		page.eval(`window.old = "old"`)
		cutAndFreeze(link)
		page.awaitNotice("Default AliceProject on box cannot be reached")
		u.Equal("a request", page.eval(`fetch("/api/news").then((r) => String(r.status))`), "503")
		link.Thaw()
	}
	reloaded := func() {
		t.Helper()
		u.Until("the page has been reloaded", func() bool { return page.eval(`window.old ?? document.readyState`) == "complete" })
		page.awaitNotice("")
	}
	outage()
	reloaded()

	page.eval(`window.old = "old"`)
	r.post("disconnect", "")
	page.awaitNotice("is no longer selected")
	r.connect("box/default")
	reloaded()

	page.do(chromedp.Focus(chromedp.CSS("input")), chromedp.KeyEvent("buy 5"))
	outage()
	page.awaitNotice("you have typed in it")
	page.screenshot("notice-typed")
	u.Equal("what was typed", page.eval(`document.querySelector("input").value`), "buy 5")

	page.eval(`fetch("/api/order", {method: "POST"}).then(() => "")`)
	page.awaitNotice("Check whether it took effect")
}

// awaitNotice waits until the relay's notice on a project's page shows the text. For "" it waits until the notice has asked, and is not shown.
func (t tab) awaitNotice(text string) {
	t.T.Helper()
	t.Until("the notice shows "+text, func() bool {
		shown := t.eval(`document.querySelector("alicectl-notice")?.shadowRoot.textContent ??
			(performance.getEntriesByName(location.origin + "/.alicectl/state").length > 1 ? "" : "loading")`)
		return shown == text || text != "" && strings.Contains(shown, text)
	})
}

func TestTheDashboardForceStopsAFrozenGuardian(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	page := tab{u, browser.Start(t)}
	u.Must("up", "--port", u.FreePort())
	r := u.relay(checkOnRequest())
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await(cell("local/default", "state"), "running")
	u.Lacks(page.eval("document.body.innerText"), "Force", "Take over")

	u.Signal(u.Process("owner.pid"), syscall.SIGSTOP)
	page.press("Force stop local/default")
	page.await("#confirm", "its processes are killed")
	page.screenshot("force")
	page.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	page.await(cell("local/default", "state"), "stopped")
	u.WantClass("absent")
}
