package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/agent/api"
	"alicectl/origin/workbench"
	"alicectl/testenv/account"
	"alicectl/testenv/browser"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
	"alicectl/testenv/tuidriver"
)

const surfaceName = "oa-surface-0123456789abcdef01234567.localhost"

// caller sends requests to one loopback address, as one account.
type caller struct {
	user
	dial account.Dialer
	ip   string
}

func (u user) otherAccount() caller { return caller{u, account.Other(u.t), "127.0.0.1"} }

// get follows no redirect. Headers are name and value in turn.
func (c caller) get(address string, headers ...string) reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, address, nil)
	c.check(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return c.dial(ctx, network, net.JoinHostPort(c.ip, request.URL.Port()))
	}}
	response, err := transport.RoundTrip(request)
	c.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.check(err)
	return reply{status: response.StatusCode, header: response.Header, body: string(body)}
}

// signIn follows a link, and returns the cookie that it gives.
func (c caller) signIn(link string) string {
	c.t.Helper()
	set := c.answers(c.get(link), http.StatusSeeOther).header.Get("Set-Cookie")
	c.Contains(set, "HttpOnly")
	cookie, _, _ := strings.Cut(set, ";")
	return cookie
}

func TestAnotherAccountIsServedNothing(t *testing.T) {
	var requests atomic.Int64
	r, address, _ := behindGate(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	other, port := r.otherAccount(), r.portOf(address)
	for _, route := range []string{
		r.URL + "/relay/v1/status", r.URL + "/relay/v1/events", r.URL + "/inbox",
		address + "/api/trading/config", address + "/.alicectl/state", "http://" + surfaceName + ":" + port,
		address + "/.alicectl/sign-in", address + "/.alicectl/sign-in?key=" + r.token,
		address + "/.alicectl/surface?host=" + surfaceName + ":" + port,
	} {
		got := r.answers(other.get(route), http.StatusForbidden, "code", "EFORBIDDEN")
		r.Lacks(fmt.Sprint(got), address, "Set-Cookie")
	}
	r.answers(other.get(address, "Authorization", "Bearer "+r.token), http.StatusForbidden)
	r.answers(other.get(address, "Cookie", "alicectl_"+port+"="), http.StatusForbidden)
	r.answers(other.get(r.URL+"/relay/v1/sign-in"), http.StatusUnauthorized)
	if n := requests.Load(); n != 0 {
		t.Fatalf("%d requests reached the Runtime", n)
	}
	r.answers(other.get(r.URL+"/relay/v1/status", "Authorization", "Bearer "+r.token), http.StatusOK, "targetUrl", address)
	r.answers(r.get(address), http.StatusOK)
}

func TestAProjectsPortIsHeldOverIPv6Too(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	spare, err := new(net.ListenConfig).Listen(t.Context(), "tcp6", "[::1]:0")
	if err != nil {
		need.Missing(t, "IPv6 on loopback")
	}
	spare.Close()
	r.answers(caller{r.user, new(net.Dialer).DialContext, "::1"}.get(address), http.StatusOK)

	// A browser would take the sign-in link to whatever has the port at ::1.
	r.post("disconnect", "")
	holder, err := new(net.ListenConfig).Listen(t.Context(), "tcp6", "[::1]:"+r.portOf(address))
	r.check(err)
	defer holder.Close()
	moved := r.connect("local/default")
	r.answers(r.read("status"), http.StatusOK, "usualPort", r.portOf(address))
	r.answers(caller{r.user, account.Other(t), "::1"}.get(moved), http.StatusForbidden)
}

func TestTheSignInLinkAdmitsToOneProjectAlone(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	other, link := r.otherAccount(), r.read("sign-in").field("url")
	cookie := other.signIn(link)
	_, key, _ := strings.Cut(cookie, "=")
	r.Lacks(link+cookie, r.token)
	r.Lacks(r.answers(other.get(address+"/api", "Cookie", cookie), http.StatusOK, "URI", "/api").body, key)
	r.Lacks(r.read("status").body+r.post("connect", keys("local/default")).body, key)
	r.answers(other.get(address, "Cookie", cookie, "Origin", "http://elsewhere.localhost"), http.StatusForbidden)
	r.answers(other.get("http://"+surfaceName+":"+r.portOf(address), "Cookie", cookie), http.StatusForbidden)
	r.answers(other.get(r.URL+"/relay/v1/status", "Cookie", cookie, "Authorization", "Bearer "+key), http.StatusForbidden)
	r.answers(other.get(address+"/.alicectl/surface?host=elsewhere.localhost", "Cookie", cookie), http.StatusBadRequest)
	r.Equal("where a path leads", other.get(link+"&path=.elsewhere.localhost").header.Get("Location"), address+"/")

	r.runNamed("lab", r.newProject("local", "lab"), 0)
	lab := r.connect("local/lab")
	r.answers(other.get(lab, "Cookie", "alicectl_"+r.portOf(lab)+"="+key), http.StatusForbidden)
	again := r.connect("local/default")
	r.answers(other.get(again, "Cookie", cookie), http.StatusForbidden)
	r.answers(other.get(again, "Cookie", other.signIn(r.read("sign-in").field("url"))), http.StatusOK)
}

func TestRelaySignsInABrowserThatWasRefused(t *testing.T) {
	u := newUser(t)
	other, opened := u.otherAccount(), u.openedBy()
	u.runNamed("first", u.DefaultHome(""), 0)
	job := u.Start("relay")
	address := opened()
	u.Contains(u.answers(other.get(address, "Accept", "text/html"), http.StatusForbidden).body, "sign-in link")

	launcher := opened()
	file := strings.TrimPrefix(launcher, "file://")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the launcher is %v (%v)", info, err)
	}
	cookie := other.signIn(regexp.MustCompile(`http://[^"]+`).FindString(u.Read(file)))
	u.Equal("the answer", other.get(address, "Cookie", cookie).body, "first")

	result := u.interrupt(job)
	_, key, _ := strings.Cut(cookie, "=")
	u.Contains(result.Stdout, "Sign-in link: "+launcher)
	u.Lacks(result.Stdout+result.Stderr+address+launcher, key)
	if exists(file) {
		t.Fatal("the launcher is left")
	}
}

// foreignBrowser is a Chromium whose every connection is made by a second account, as behind WSL.
func (u user) foreignBrowser() tab {
	dial := account.Other(u.t)
	return tab{u, browser.Start(u.t, chromedp.ProxyServer(account.Proxy(u.t, dial)), chromedp.Flag("proxy-bypass-list", "<-loopback>"))}
}

func TestABrowserBehindAForwarderGetsInByTheLink(t *testing.T) {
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
	page.photograph("refused")

	launcher, err := r.SignInLauncher()
	r.check(err)
	page.do(chromedp.Navigate(launcher))
	page.await("h1", "desk")
	r.Equal("what the page sees", page.eval("location.href + document.cookie + document.referrer"), address+"/")
	r.Equal("a change", page.eval(`fetch("/api/order", {method: "POST"}).then((r) => String(r.status))`), "200")
	r.Equal("a framed surface", page.eval(fmt.Sprintf(`new Promise((resolve) => {
		addEventListener("message", (event) => resolve(event.data));
		document.body.append(Object.assign(document.createElement("iframe"), {src: %q}));
	})`, "http://"+surfaceName+":"+r.portOf(address)+"/board?a=1&b=2")), "?a=1&b=2 200")

	// A new selection ends the cookie, and the dashboard gives another.
	r.post("disconnect", "")
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.await("#selected", "No project")
	page.eval(`window.open = (address) => { window.opened = address }; ""`)
	page.press("Open local/default")
	page.await("#selected", "healthy")
	link := r.read("sign-in").field("url")
	r.Until("the link is opened", func() bool { return page.eval(`window.opened ?? ""`) == link })
	r.Equal("the dashboard's link", page.eval(`document.querySelector("#selected a").href`), link)
	page.eval(`location.href = window.opened; ""`)
	page.await("h1", "desk")
	r.Equal("the secrets that reached the Runtime", seen.Load().(string), "")
}

func TestTheBuiltinRuntimeServesOnlyItsOwner(t *testing.T) {
	u := newUser(t)
	other := u.otherAccount()
	endpoint := u.DefaultHome("state/cli-endpoint.json")
	u.Write(endpoint, "{}")
	u.check(os.Chmod(endpoint, 0o644))
	u.Must("up")
	web := u.Status("endpoints.web")
	for _, path := range []string{"/", "/api/overview", "/api/alice-project", "/api/inbox/history", "/cli/project/data/manifest"} {
		u.Contains(u.answers(other.get(web+path, api.BuiltinKeyHeader, "guess"), http.StatusForbidden).body, "alicectl relay")
	}
	u.answers(other.get(web+"/api/auth/status"), http.StatusOK)
	u.answers(u.get(web+"/api/overview"), http.StatusOK)
	if info, err := os.Stat(endpoint); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the file with the key is %v (%v)", info, err)
	}

	// exec gets in although the kernel names another account.
	parsed, err := url.Parse(web)
	u.check(err)
	u.Write(endpoint, strings.Replace(u.Read(endpoint), parsed.Host, account.Forwarder(t, parsed.Host), 1))
	u.alice("inbox list")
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
			r := u.relay(brisk())
			address := r.connect("box/default")
			key := testuser.Field(u.Read(box.Home+"/.openalice/state/cli-endpoint.json"), "nonce")
			u.Lacks(fmt.Sprint(u.answers(u.get(address+"/api/overview"), http.StatusOK), r.read("status")), key)
			u.Must("--machine", "box", "restart")
			u.Until("the new key is used", func() bool { return u.get(address+"/api/overview").status == http.StatusOK })
		})
	}
}

func TestDoctorLooksForOtherAccounts(t *testing.T) {
	newUser(t).doctor().finds("machine.accounts", "pass", "this machine")
}

func TestTheWorkbenchSignsInABrowserThatWasRefused(t *testing.T) {
	u := newUser(t)
	other, opened := u.otherAccount(), u.openedBy()
	u.runNamed("first", u.DefaultHome(""), 0)
	s := tuidriver.Open(t, u.User, workbench.Launch{}, "OPENALICE_TUI_START_VIEW=home")
	s.Await(".localhost:")
	s.Press("o")
	address := opened()
	u.answers(other.get(address, "Accept", "text/html"), http.StatusForbidden)
	launcher := u.Read(strings.TrimPrefix(opened(), "file://"))

	var link string
	s.Press("Y")
	s.WhenIdle(func() { link = string(s.Screen.GetClipboardData()) })
	u.Contains(launcher, link)
	u.Equal("the answer", other.get(address, "Cookie", other.signIn(link)).body, "first")
}
