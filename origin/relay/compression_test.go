package relay_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"alicectl/testenv/browser"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// addDistantMachine adds a machine named far, whose link is long enough to be compressed.
func (u user) addDistantMachine() (*sshd.Server, *shape.Proxy) {
	box := u.Machine(sshd.Options{})
	u.Must("machine", "add", box.Alias, "--label", "near", "--yes") // uploads the agent without the delay
	u.Must("machine", "remove", "near", "--yes")
	link := shape.Start(u.T, box.Address(), 4*time.Millisecond)
	u.AddHost(box.HostBlock("far", box.Via(link.Port)...))
	u.Must("machine", "add", "far", "--label", "far", "--yes")
	return box, link
}

func TestOnlyThePartsOfAPageAreCompressed(t *testing.T) {
	u := newUser(t)
	box, link := u.addDistantMachine()
	text := strings.Repeat("export const price = 42;\n", 20_000)
	fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: box.Home + "/.openalice", Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, text)
		if r.URL.Path == "/api/stream" {
			fmt.Fprintln(w, "the last line so far")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})})
	address := u.relay(checkOnRequest()).connect("far/default")
	for _, c := range []struct {
		method, path, headers string
		compressed            bool
	}{
		{"GET", "/assets/a.js", "Sec-Fetch-Dest script", true},
		{"GET", "/inbox", "Sec-Fetch-Dest document", true},
		{"GET", "/api/news", "Sec-Fetch-Dest empty Sec-Fetch-Mode cors", true},
		{"GET", "/api/news", "", false},
		{"GET", "/api/file", "Sec-Fetch-Dest document", false},
		{"GET", "/api/file", "Sec-Fetch-Dest empty Sec-Fetch-Mode navigate", false},
		{"GET", "/api/file", "Sec-Fetch-Dest empty Range bytes=0-", false},
		{"GET", "/api/events", "Sec-Fetch-Dest empty Accept text/event-stream", false},
		{"GET", "/api/pty", "Sec-Fetch-Dest empty Connection Upgrade Upgrade websocket", false},
		{"POST", "/api/order", "Sec-Fetch-Dest empty Origin " + address, false},
	} {
		before := link.Received()
		got := u.Send(c.method, address+c.path, "", words(c.headers)...)
		if carried := int(link.Received() - before); got.Body != text || (carried < len(text)/4) != c.compressed {
			t.Errorf("%+v: status %d and %d bytes, which took %d on the link", c, got.Status, len(got.Body), carried)
		}
	}

	// A script can read a stream without saying that it is one.
	stream, err := u.Begin(http.MethodGet, address+"/api/stream", "", "Sec-Fetch-Dest", "empty")
	u.Check(err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	for lines.Scan() {
		if lines.Text() == "the last line so far" {
			return
		}
	}
	t.Fatalf("the end of what the stream had sent was held back: %v", lines.Err())
}

func TestACompressedRequestReachesOnlyItsOwnProjectAndOnlyOnce(t *testing.T) {
	u := newUser(t)
	box, _ := u.addDistantMachine()
	home, port, other := box.Home+"/.openalice", u.reservedPort(), u.NewProject("far", "other")
	arrivals := make(chan struct{}, 8)
	ours := fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: home, Port: port, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/drop" {
			arrivals <- struct{}{}
			panic(http.ErrAbortHandler)
		}
	})})
	r := u.relay(checkOnRequest())
	address, asScript := r.connect("far/default"), words("Sec-Fetch-Dest script")
	u.Answers(u.Get(address, asScript...), http.StatusOK)
	u.Answers(u.Get(address+"/drop", asScript...), http.StatusBadGateway, "code", "ENOTREPEATED")
	u.Equal("the count of arrivals", strconv.Itoa(len(arrivals)), "1")

	ours.Stop()
	theirs := u.RunNamed("theirs", other, port)
	u.Answers(u.Get(address, asScript...), http.StatusServiceUnavailable, "code", "EIDENTITY")

	// A request that the agent refused was not sent, so it may take the way to the new Runtime.
	timing := checkOnRequest()
	timing.Nudge, timing.Hold = time.Millisecond, never
	r.Close()
	again := u.RunNamed("ours again", home, 0)
	address = u.relay(timing).connect("far/default")
	again.Stop()
	u.RunNamed("ours once more", home, 0)
	u.Equal("the answer", u.Get(address, asScript...).Body, "ours once more")
	u.Equal("the other project's requests", strconv.FormatInt(theirs.Requests.Load(), 10), "0")
}

func TestTheBrowserKeepsOnlyHashedAssets(t *testing.T) {
	r, address, _ := behindGate(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		for name, values := range r.URL.Query() {
			w.Header().Set(name, values[0])
		}
		if r.URL.Query().Has("Missing") {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	const forever = "private, max-age=31536000, immutable"
	for path, want := range map[string]string{
		"/assets/index-CYvAEDV1.js":                        forever,
		"/assets/wave-MZG0X-5_.png":                        forever,
		"/assets/index-CYvAEDV1.js?Content-Type=text/html": "no-cache",
		"/assets/index-CYvAEDV1.js?Cache-Control=no-store": "no-store",
		"/assets/index-CYvAEDV1.js?Set-Cookie=a":           "",
		"/assets/index-CYvAEDV1.js?Missing=yes":            "",
		"/assets/user-settings.js":                         "",
		"/assets/a.js":                                     "",
		"/api/assets/index-CYvAEDV1.js":                    "",
		"/?Content-Type=text/html":                         "no-cache",
	} {
		r.Equal("the lifetime of "+path, r.Get(address+path).Header.Get("Cache-Control"), want)
	}
}

func TestAPageAsksWhetherItIsSignedInBeforeItsScriptDoes(t *testing.T) {
	need.Time(t)
	r, address, runtime := behindGate(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><h1>desk") })
	page := tab{r.user, browser.Start(t)}
	page.do(chromedp.Navigate(address))
	r.Until("the browser has asked", func() bool {
		return page.eval(`String(performance.getEntriesByName(location.origin + "/api/auth/status").length)`) == "1"
	})
	runtime.Sick.Store(true)
	const ask = `fetch("/api/auth/status", {credentials: "same-origin", signal: new AbortController().signal}).then((r) => String(r.status))`
	r.Equal("the answer that was fetched ahead", page.eval(ask), "200")
	r.Equal("the next answer", page.eval(ask), "503")
	r.Equal("the header of a user's own file", r.Get(address+"/api/file.html", "Sec-Fetch-Dest", "document").Header.Get("Link"), "")
}
