package relay_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"alicectl/testenv/browser"
	"alicectl/testenv/need"
	"alicectl/testenv/webuser"
)

// tradingRelay has a default project in pro whose orders cannot be read, so that a planned stop is refused at once.
func tradingRelay(t *testing.T) testRelay {
	t.Helper()
	u := newUser(t)
	u.Trader(1)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	u.Write(u.DefaultHome("fakealice-login"), "")
	return u.relay(checkOften())
}

func TestTheControlRouteTakesInterrupt(t *testing.T) {
	r := tradingRelay(t)
	guardian := r.Status("owner.pid")
	refused := r.Answers(r.post("projects/control", webuser.Keys("local/default", "restart")), http.StatusConflict, "code", "ENOTIDLE")
	r.Contains(refused.Field("hint"), `"interrupt": true`)
	r.Equal("the Guardian", r.Status("owner.pid"), guardian)

	r.Remove(r.DefaultHome("fakealice-login"))
	r.Write(r.DefaultHome("fakealice-staged"), "")
	const restart = `{"machine":"local","project":"default","action":"restart","interrupt":true}`
	for range 2 { // a caller that lost the first answer hears of the orders too
		done := r.Answers(r.post("projects/control", restart, "Idempotency-Key", "once"), http.StatusOK, "outcome", "restarted")
		r.Contains(done.Field("warnings"), "dropping 1 order", "dropped-orders")
	}

	r.Write(r.DefaultHome("fakealice-fail"), "cannot start")
	r.Contains(r.Answers(r.post("projects/control", restart), http.StatusBadGateway).Field("warnings"), "dropping 1 order")
}

func TestTheDashboardAsksBeforeInterruptingAndHasABrake(t *testing.T) {
	need.Time(t)
	r := tradingRelay(t)
	page := tab{r.user, browser.Start(t)}
	agree := func(question string) {
		t.Helper()
		page.await("#confirm", question)
		page.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	}
	page.do(chromedp.Navigate(r.Access.LauncherURL()))
	page.press("Restart local/default")
	agree("Restart")
	agree("is not idle")
	page.await(cell("local/default", "reports"), "orders are dropped")

	r.Remove(r.DefaultHome("fakealice-login"))
	page.press("Brake local/default")
	agree("lowered to readonly")
	page.await(cell("local/default", "reports"), "positions and resting orders stay at the broker")
	r.Equal("the mode", r.Status("trading.mode"), "readonly")
}
