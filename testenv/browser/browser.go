// Package browser gives a test a headless Chromium of its own, driven through chromedp.
package browser

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"alicectl/testenv/need"
)

// patience bounds everything that a test does in one browser, so that a wait
// for something that never appears fails the test and does not hang the suite.
const patience = 2 * time.Minute

// Start returns the context of a tab, for chromedp.Do and Run, in a browser with an
// empty profile. The browser ends with the test, which is skipped without Chromium.
func Start(tb testing.TB, more ...chromedp.ExecAllocatorOption) context.Context {
	tb.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need.Program(tb, "chromium")),
		chromedp.WindowSize(1280, 800),
		chromedp.WSURLReadTimeout(patience),
		chromedp.DisableGPU,
		// Chromium will not start as root with its sandbox, which everyone else keeps.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// Left to itself it calls its maker's servers.
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-sync", true),
	)
	ctx, expire := context.WithTimeout(context.Background(), patience)
	tb.Cleanup(expire)
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, append(options, more...)...)
	tb.Cleanup(endBrowser)
	tab, closeTab := chromedp.NewContext(ctx)
	tb.Cleanup(closeTab)
	if err := chromedp.Do(tab); err != nil {
		tb.Fatalf("Chromium did not start: %v", err)
	}
	return tab
}
