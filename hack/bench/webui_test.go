package bench

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"alicectl/testenv/browser"
)

// noteDrawn runs before each page's own scripts. It resolves window.drawn with the time at which the UI has its navigation.
const noteDrawn = `window.drawn = new Promise((resolve) => {
	const observer = new MutationObserver(() => {
		if (!document.getElementById("root")?.textContent.includes("Inbox")) return;
		observer.disconnect();
		resolve(performance.now());
	});
	observer.observe(document, {childList: true, subtree: true});
})`

// readingTime is the pause before a reload. It outlasts the five seconds for which OpenAlice keeps an idle connection.
const readingTime = 6 * time.Second

// webUI loads the real OpenAlice's page in Chromium, over a slow link. It has no larger size.
func webUI(t trial) {
	if !t.isUsual() {
		return
	}
	r := &relayed{User: t.newUser(), t: t}
	t.installRelease(r.User)
	r.machineEnv = []string{"OPENALICE_NO_UPDATE_CHECK=1", "OPENALICE_BROKER_PACK_AUTO_UPDATE=0"}
	way := route{shaped: true, roundTrip: roundTrip}
	r.box, r.link = r.machine("far", way)
	quietHome(r.User, r.box.Home+"/.openalice")
	r.Must("machine", "add", "far", "--label", "far", "--yes")
	started := r.Must("--machine", "far", "up", "--json")
	web, err := url.Parse(started.Field("result.runtime.status.endpoints.web"))
	if err != nil {
		t.Fatal(err)
	}
	r.webPort, _ = strconv.Atoi(web.Port())
	way.bitsPerSecond = 10_000_000
	r.link.Limit(way.bitsPerSecond) // only now, since the agent had to be uploaded
	r.startRelay()
	peer := r.sshForward(way)

	var first, reload, peerFirst, peerReload series
	for round := range 1 + t.rounds(5, 1) {
		t.part(fmt.Sprint("round ", round), func(t trial) {
			if round == 0 { // OpenAlice is slower to answer its first visitor
				t.visit(web.String(), new(series), new(series))
				return
			}
			t.visit(r.address, &first, &reload)
			t.visit(peer, &peerFirst, &peerReload)
		})
	}
	t.versus("OpenAlice's UI, first load, 50 ms and 10 Mbit/s", &first, sshForward, &peerFirst, new(0.45))
	t.versus("the same, reloaded", &reload, sshForward, &peerReload, new(1.0))
}

// visit times a load in a new browser, and then a reload.
func (t trial) visit(address string, first, reload *series) {
	tab := browser.Start(t)
	_, err := chromedp.Call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: noteDrawn})
	if err != nil {
		t.Fatal(err)
	}
	t.timeDrawing(tab, first, chromedp.Navigate(address))
	time.Sleep(readingTime)
	t.timeDrawing(tab, reload, chromedp.Reload())
	if err := chromedp.Do(tab, chromedp.Navigate("about:blank")); err != nil { // the page would go on using the processor
		t.Fatal(err)
	}
}

func (t trial) timeDrawing(tab context.Context, into *series, load chromedp.Action[chromedp.Void]) {
	if err := chromedp.Do(tab, load); err != nil {
		t.Fatal(err)
	}
	took, err := chromedp.Run(tab, chromedp.Evaluate[float64]("window.drawn", chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatal(err)
	}
	*into = append(*into, time.Duration(took*float64(time.Millisecond)))
}
