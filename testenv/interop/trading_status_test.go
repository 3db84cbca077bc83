//go:build linux

package interop

import (
	"fmt"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

func TestEverySurfaceShowsAFrozenOrDeadUTA(t *testing.T) {
	w := newReleaseWorld(t)
	w.quietHome(w.Home + "/.openalice")
	w.Contains(w.Must("up").Stdout, "\nMode: lite ", "\nTrading: off\n")
	site := w.site()
	account := site.addAccount("Paper")
	awaitTrading := func(state string) {
		w.Until("trading is "+state, func() bool { return w.Status("trading.state") == state })
	}
	awaitTrading("ready")
	w.Contains(w.Must("status").Stdout, "\nMode: pro ", "\nAccount: Paper (healthy)\n", "\nOrders: none ")
	w.Equal("what is pending", w.Status("pendingSettings"), "")
	watch := w.Start("watch")
	watch.Await("healthy, trading ready in pro")
	term := w.InTerminal(w.Programs.Path("alicectl"))
	term.Await("● trading ready in pro")
	term.Press("1")
	t.Log(term.Await("● healthy  Paper"))

	uta := w.only(utaRole())
	w.Signal(uta, syscall.SIGSTOP)
	w.Contains(w.Must("status").Stdout, "\nTrading: down (", "frozen", "\nUTA: offline\n")
	doctor := w.Run("doctor")
	w.Contains(doctor.Stdout, "[FAIL] trading.state: trading is down in pro", "restart replaces a frozen one")
	w.Lacks(doctor.Stdout, "UTA is ready")
	watch.Await("degraded, trading down in pro")
	term.Await("× trading down in pro")

	w.Signal(uta, syscall.SIGKILL)
	w.Until("UTA is dead", func() bool { return !uta.Alive() })
	if doctor := w.Run("doctor"); doctor.Status != 1 {
		t.Fatalf("with a dead UTA, doctor gives %+v", doctor)
	}
	screen := term.Await("Start UTA")
	t.Log(screen)
	w.Lacks(screen, "● running", "healthy")
	term.Press("u")
	term.Await("● trading ready in pro")
	if !site.order(account, "after UTA was started again") {
		t.Fatal("the order was refused")
	}

	// No Broker Pack is installed, so this account is never loaded, and nothing connects to its gateway.
	const ibkr = `{"label":"IB","presetId":"ibkr-tws","enabled":true,"guards":[],"presetConfig":{"port":%s,"accountId":"DU1234567"}}`
	id := testuser.Field(site.ask("POST", "/api/trading/config/uta", fmt.Sprintf(ibkr, w.FreePort())), "id")
	awaitTrading("degraded")
	status := w.Must("status", "--json")
	row := fmt.Sprintf("result.status.trading.accounts.#(id==%q).", id)
	w.want(status, row+"localGateway", "true", row+"numberHash", "706d")
	w.Lacks(status.Stdout, "DU1234567")
	t.Log(term.Await("▲ trading degraded in pro"))

	w.Contains(w.Must("config", "set", "env.OPENALICE_TRADING_MODE", "readonly").Stdout, "pending")
	w.want(w.Must("status", "--json"), "result.status.trading.mode", "pro", "result.status.pendingSettings.#", "1")
	w.Signal(w.only(utaRole()), syscall.SIGSTOP)
	restarted := w.Must("restart").Stdout
	w.Contains(restarted, "\nMode: readonly (set by OPENALICE_TRADING_MODE)\n")
	w.Lacks(restarted, "Pending")
}
