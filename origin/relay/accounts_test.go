package relay_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/origin/workbench"
	"alicectl/testenv/account"
	"alicectl/testenv/browser"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
	"alicectl/testenv/tuidriver"
	"alicectl/testenv/webuser"
)

const surfaceName = "oa-surface-0123456789abcdef01234567.localhost"

func TestAnotherAccountIsServedNothing(t *testing.T) {
	var requests atomic.Int64
	r, address, _ := behindGate(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	other, port := r.OtherAccount(), r.PortOf(address)
	for _, route := range []string{
		r.URL + "/relay/v1/status", r.URL + "/relay/v1/events", r.URL + "/inbox",
		address + "/api/trading/config", address + "/.alicectl/state", "http://" + surfaceName + ":" + port,
		address + "/.alicectl/sign-in", address + "/.alicectl/sign-in?key=" + r.token,
		address + "/.alicectl/surface?host=" + surfaceName + ":" + port,
	} {
		got := r.Answers(other.Get(route), http.StatusForbidden, "code", "EFORBIDDEN")
		r.Lacks(fmt.Sprint(got), address, "Set-Cookie")
	}
	r.Answers(other.Get(address, "Authorization", "Bearer "+r.token), http.StatusForbidden)
	r.Answers(other.Get(address, "Cookie", "alicectl_"+port+"="), http.StatusForbidden)
	r.Answers(other.Get(r.URL+"/relay/v1/sign-in"), http.StatusUnauthorized)
	if n := requests.Load(); n != 0 {
		t.Fatalf("%d requests reached the Runtime", n)
	}
	r.Answers(other.Get(r.URL+"/relay/v1/status", "Authorization", "Bearer "+r.token), http.StatusOK, "targetUrl", address)
	r.Answers(r.Get(address), http.StatusOK)
}

func TestAProjectsPortIsHeldOverIPv6Too(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	spare, err := new(net.ListenConfig).Listen(t.Context(), "tcp6", "[::1]:0")
	if err != nil {
		need.Missing(t, "IPv6 on loopback")
	}
	spare.Close()
	r.Answers(webuser.Caller{User: r.User, Dial: new(net.Dialer).DialContext, IP: "::1"}.Get(address), http.StatusOK)

	// A browser would take the sign-in link to whatever has the port at ::1.
	r.post("disconnect", "")
	holder, err := new(net.ListenConfig).Listen(t.Context(), "tcp6", "[::1]:"+r.PortOf(address))
	r.Check(err)
	defer holder.Close()
	moved := r.connect("local/default")
	r.Answers(r.read("status"), http.StatusOK, "usualPort", r.PortOf(address))
	r.Answers(webuser.Caller{User: r.User, Dial: account.Other(t), IP: "::1"}.Get(moved), http.StatusForbidden)
}

func TestTheSignInLinkAdmitsToOneProjectAlone(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	other, link := r.OtherAccount(), r.read("sign-in").Field("url")
	cookie := other.SignIn(link)
	_, key, _ := strings.Cut(cookie, "=")
	r.Lacks(link+cookie, r.token)
	r.Lacks(r.Answers(other.Get(address+"/api", "Cookie", cookie), http.StatusOK, "URI", "/api").Body, key)
	r.Lacks(r.read("status").Body+r.post("connect", webuser.Keys("local/default")).Body, key)
	r.Answers(other.Get(address, "Cookie", cookie, "Origin", "http://elsewhere.localhost"), http.StatusForbidden)
	r.Answers(other.Get("http://"+surfaceName+":"+r.PortOf(address), "Cookie", cookie), http.StatusForbidden)
	r.Answers(other.Get(r.URL+"/relay/v1/status", "Cookie", cookie, "Authorization", "Bearer "+key), http.StatusForbidden)
	r.Answers(other.Get(address+"/.alicectl/surface?host=elsewhere.localhost", "Cookie", cookie), http.StatusBadRequest)
	r.Equal("where a path leads", other.Get(link+"&path=.elsewhere.localhost").Header.Get("Location"), address+"/")

	r.RunNamed("lab", r.NewProject("local", "lab"), 0)
	lab := r.connect("local/lab")
	r.Answers(other.Get(lab, "Cookie", "alicectl_"+r.PortOf(lab)+"="+key), http.StatusForbidden)
	again := r.connect("local/default")
	r.Answers(other.Get(again, "Cookie", cookie), http.StatusForbidden)
	r.Answers(other.Get(again, "Cookie", other.SignIn(r.read("sign-in").Field("url"))), http.StatusOK)
}

// foreignBrowser is a Chromium whose every connection is made by a second account, as behind WSL.
func (u user) foreignBrowser() tab {
	dial := account.Other(u.T)
	return tab{u, browser.Start(u.T, chromedp.ProxyServer(account.Proxy(u.T, dial)), chromedp.Flag("proxy-bypass-list", "<-loopback>"))}
}

func TestABrowserBehindAForwarderGetsInByTheLink(t *testing.T) {
	need.Time(t)
	var seen atomic.Value
	seen.Store("")
	r, address, _ := behindGate(t, func(w http.ResponseWriter, r *http.Request) {
		if request := fmt.Sprint(r.URL, r.Header); strings.Contains(request, "key=") || strings.Contains(request, "alicectl_") {
			seen.Store(request)
		}
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/board" {
			fmt.Fprint(w, `<script>fetch("/data").then((r) => parent.postMessage(location.search + " " + r.status, "*"))</script>`)
			return
		}
		fmt.Fprint(w, "<!doctype html><h1>desk")
	})
	page := r.foreignBrowser()
	page.do(chromedp.Navigate(address))
	page.await("h1", "only to the account that runs the relay")
	page.screenshot("refused")

	launcher, err := r.SignInLauncher()
	r.Check(err)
	page.do(chromedp.Navigate(launcher))
	page.await("h1", "desk")
	r.Equal("what the page sees", page.eval("location.href + document.cookie + document.referrer"), address+"/")
	r.Equal("a change", page.eval(`fetch("/api/order", {method: "POST"}).then((r) => String(r.status))`), "200")
	r.Equal("a framed surface", page.eval(fmt.Sprintf(`new Promise((resolve) => {
		addEventListener("message", (event) => resolve(event.data));
		document.body.append(Object.assign(document.createElement("iframe"), {src: %q}));
	})`, "http://"+surfaceName+":"+r.PortOf(address)+"/board?a=1&b=2")), "?a=1&b=2 200")

	// A new selection ends the cookie, and the dashboard gives another.
	r.post("disconnect", "")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await("#selected", "No project")
	page.eval(`window.open = (address) => { window.opened = address }; ""`)
	page.press("Open local/default")
	page.await("#selected", "healthy")
	link := r.read("sign-in").Field("url")
	r.Until("the link is opened", func() bool { return page.eval(`window.opened ?? ""`) == link })
	r.Equal("the dashboard's link", page.eval(`document.querySelector("#selected a").href`), link)
	page.eval(`location.href = window.opened; ""`)
	page.await("h1", "desk")
	r.Equal("the secrets that reached the Runtime", seen.Load().(string), "")
}

func TestTheRelayReachesTheBuiltinRuntimeWhoeverForwards(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]func(*testing.T) sshd.Options{
		"forwarded":           func(*testing.T) sshd.Options { return sshd.Options{} },
		"the agent's streams": func(*testing.T) sshd.Options { return sshd.Options{NoForwarding: true} },
		"forwarded by another account": func(t *testing.T) sshd.Options {
			return sshd.Options{Embedded: true, Dial: account.Other(t)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			box := u.Machine(options(t))
			u.Must("machine", "add", "box", "--label", "box", "--yes")
			u.Must("--machine", "box", "up")
			r := u.relay(checkOften())
			address := r.connect("box/default")
			key := testuser.Field(u.Read(box.Home+"/.openalice/state/cli-endpoint.json"), "nonce")
			u.Lacks(fmt.Sprint(u.Answers(u.Get(address+"/api/overview"), http.StatusOK), r.read("status")), key)
			u.Must("--machine", "box", "restart")
			u.Until("the new key is used", func() bool { return u.Get(address+"/api/overview").Status == http.StatusOK })
		})
	}
}

func TestTheWorkbenchSignsInABrowserThatWasRefused(t *testing.T) {
	u := newUser(t)
	other, opened := u.OtherAccount(), u.OpenedBy()
	u.RunNamed("first", u.DefaultHome(""), 0)
	s := tuidriver.Open(t, u.User.User, workbench.Launch{}, "OPENALICE_TUI_START_VIEW=home")
	s.Await(".localhost:")
	s.Press("o")
	address := opened()
	u.Answers(other.Get(address, "Accept", "text/html"), http.StatusForbidden)
	launcher := u.Read(strings.TrimPrefix(opened(), "file://"))

	var link string
	s.Press("Y")
	s.WhenIdle(func() { link = string(s.Screen.GetClipboardData()) })
	u.Contains(launcher, link)
	u.Equal("the answer", other.Get(address, "Cookie", other.SignIn(link)).Body, "first")
}
