//go:build linux

package interop

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"alicectl/testenv/browser"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// echoThroughATerminal opens a shell in a new Workspace, as the UI would, and returns what it prints.
const echoThroughATerminal = `(async () => {
	const post = async (path, body) => {
		const response = await fetch(path, {method: "POST", headers: {"content-type": "application/json"}, body: JSON.stringify(body)});
		if (!response.ok) throw new Error(path + ": " + response.status + " " + await response.text());
		return response.json();
	};
	const {workspace} = await post("/api/workspaces", {tag: "relayed", template: "chat"});
	const {sessionId} = await post("/api/workspaces/" + workspace.id + "/sessions/spawn", {agent: "shell"});
	const socket = new WebSocket("ws://" + location.host + "/api/workspaces/pty?cols=80&rows=24&session=" + sessionId);
	socket.binaryType = "arraybuffer";
	let screen = "";
	return new Promise((resolve) => {
		socket.onopen = () => socket.send(new TextEncoder().encode("echo relayed-$((6*7))\r"));
		socket.onclose = (event) => resolve("closed with " + event.code + ": " + screen);
		socket.onmessage = ({data}) => {
			if (typeof data !== "string") screen += new TextDecoder().decode(data);
			if (screen.includes("relayed-42")) resolve(screen);
		};
	});
})()`

// reach says what a script gets from a Runtime: the status of a read, and whether a terminal socket opens.
const reach = `Promise.all([
	fetch(%[1]q + "/api/workspaces").then((response) => response.status, () => "refused"),
	new Promise((resolve) => {
		const socket = new WebSocket(%[1]q.replace("http", "ws") + "/api/workspaces/pty");
		socket.onopen = () => resolve("opened");
		socket.onerror = () => resolve("refused");
	}),
]).then((results) => results.join(" "))`

func (w world) evaluate(tab context.Context, script string) string {
	w.t.Helper()
	result, err := chromedp.Run(tab, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	if err != nil {
		w.t.Fatal(err)
	}
	return result
}

// visit waits until the UI has drawn its navigation.
func (w world) visit(tab context.Context, address string) {
	w.t.Helper()
	if err := chromedp.Do(tab, chromedp.Navigate(address)); err != nil {
		w.t.Fatal(err)
	}
	w.Until("the UI has loaded", func() bool {
		return w.evaluate(tab, `String(/OpenAlice/.test(document.title) && /Inbox/.test(document.body.innerText))`) == "true"
	})
}

// screenshot saves the page, if ALICECTL_SCREENSHOTS names a directory.
func (w world) screenshot(tab context.Context, name string) {
	if dir := os.Getenv("ALICECTL_SCREENSHOTS"); dir != "" {
		picture, _ := chromedp.Run(tab, chromedp.CaptureScreenshot()) // only for a person to look at
		w.Write(dir+"/"+name+".png", string(picture))
	}
}

func TestTheRealUIWorksThroughTheRelayAndReachesNothingHere(t *testing.T) {
	w := newWorld(t)
	tab := browser.Start(t)
	w.quietHome(w.Home + "/.openalice")
	here := w.Must("up", "--json").Field("result.runtime.status.endpoints.web")
	box := w.Machine(sshd.Options{Env: w.shared, Shell: need.Program(t, "bash")}) // OpenAlice's terminal passes --login
	w.quietHome(box.Home + "/.openalice")
	link := shape.Start(t, box.Address(), 4*time.Millisecond) // long enough to be compressed
	w.AddHost(box.HostBlock("far", box.Via(link.Port)...))
	w.Must("machine", "add", "far", "--label", "box", "--yes")
	w.Must("--machine", "box", "up")

	relayed := func(flags ...string) {
		t.Helper()
		job := w.Start(append([]string{"relay", "--machine", "box", "--no-open", "--json"}, flags...)...)
		t.Cleanup(func() {
			_ = job.Process.Signal(syscall.SIGINT) // Finish says if it has gone wrong
			job.Finish()
		})
		job.Await("targetUrl")
		w.visit(tab, job.SoFar().Field("result.status.targetUrl"))
	}
	relayed()
	w.contains(w.evaluate(tab, echoThroughATerminal), "relayed-42")
	w.contains(w.evaluate(tab, fmt.Sprintf(reach, here)), "401 refused")
	w.screenshot(tab, "openalice")
	const uiSize = 6 << 20
	if carried := link.Received(); carried > uiSize/2 {
		t.Errorf("the link carried %d bytes, so the UI was not compressed", carried)
	}

	w.evaluate(tab, `window.old = "old"`)
	link.Freeze()
	link.Cut()
	w.Until("the page explains the outage", func() bool {
		return strings.Contains(w.evaluate(tab, `document.querySelector("alicectl-notice")?.shadowRoot.textContent ?? ""`), "on box cannot be reached")
	})
	w.contains(w.evaluate(tab, `fetch("/api/workspaces").then((response) => String(response.status))`), "503")
	w.screenshot(tab, "openalice-outage")
	before := link.Received()
	link.Thaw()
	w.Until("the page has come back", func() bool {
		// The script fails while the page is being replaced.
		back, _ := chromedp.Run(tab, chromedp.Evaluate[bool](`!window.old && /Inbox/.test(document.body.innerText)`))
		return back
	})
	if carried := link.Received() - before; carried > uiSize/10 {
		t.Errorf("the reload took %d bytes, so the browser did not keep the UI", carried)
	}

	// The same script succeeds from 127.0.0.1, which shows that it is the name that protects.
	relayed("--plain-host")
	w.contains(w.evaluate(tab, fmt.Sprintf(reach, here)), "200 ")
}
