//go:build linux

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

// leaveAwaitingApproval stages an order and commits it, without sending it.
func (p *project) leaveAwaitingApproval(message string) {
	p.w.t.Helper()
	site, wallet := p.site(), "/api/trading/uta/"+p.account+"/wallet/"
	site.awaitAccount(p.account)
	const order = `{"aliceId":"%s|AAPL","symbol":"AAPL","action":"BUY","orderType":"MKT","totalQuantity":"7"}`
	site.ask("POST", wallet+"stage-place-order", fmt.Sprintf(order, p.account))
	site.ask("POST", wallet+"commit", fmt.Sprintf(`{"message":%q}`, message))
}

// wantDropped checks that a command said that it dropped one order, and saved it where only its owner can read it.
func (p *project) wantDropped(result testuser.Result, message string) {
	p.w.t.Helper()
	p.w.contains(result.Stderr, "dropping 1 order awaiting approval")
	if strings.Contains(result.Stdout+result.Stderr, message) {
		p.w.t.Fatalf("the order's message was shown: %+v", result)
	}
	files, _ := filepath.Glob(p.userHome + "/.config/openalice/alicectl/dropped-orders/*/*.json")
	if len(files) == 0 {
		p.w.t.Fatal("no order was saved")
	}
	newest := files[len(files)-1]
	p.w.contains(result.Stderr, newest)
	p.w.contains(p.w.Read(newest), message)
	if info, err := os.Stat(newest); err != nil || info.Mode().Perm() != 0o600 {
		p.w.t.Fatalf("%s is not private: %v", newest, err)
	}
}

func (p *project) wantOrdersTaken(want bool) {
	p.w.t.Helper()
	if want {
		p.site().awaitAccount(p.account)
	}
	if got := p.site().order(p.account, "a trial"); got != want {
		p.w.t.Fatalf("an order was taken: %t", got)
	}
}

func TestNoOrderIsDroppedInSilence(t *testing.T) {
	w := newReleaseWorld(t)
	lab := w.createProject("box", w.box().Home, "lab")
	lab.must("up")
	lab.turnTradingOn()
	lab.leaveAwaitingApproval("the first secret plan")
	status := lab.must("status", "--json")
	w.want(status, "result.status.trading.pendingOrders", "1", "result.status.trading.stagedOrders", "0")
	if strings.Contains(status.Stdout, "secret plan") || strings.Contains(status.Stdout, "AAPL") {
		t.Fatalf("the status holds an order: %s", status.Stdout)
	}

	uta := lab.process(utaRole())
	for _, planned := range []string{"restart", "project backup --stop-source --no-encrypt --output a.tar.zst"} {
		w.want(lab.run(append(strings.Fields(planned), "--idle-wait", "1", "--json")...), "error.code", "ENOTIDLE")
	}
	if !uta.Alive() {
		t.Fatal("a refused command stopped UTA")
	}

	// An order that is approved during the wait is sent, and the restart then goes ahead.
	restart := w.Start(append([]string{"restart"}, lab.selectors()...)...)
	w.Until("the restart is under way", func() bool { return strings.Contains(lab.must("history", "--json").Stdout, `"state":"running"`) })
	hash := testuser.Field(lab.site().ask("GET", "/api/trading/uta/"+lab.account+"/wallet/status", ""), "pendingHash")
	lab.site().ask("POST", "/api/trading/uta/"+lab.account+"/wallet/push", fmt.Sprintf(`{"expectedPendingHash":%q}`, hash))
	if done := restart.Finish(); done.Status != 0 || strings.Contains(done.Stderr, "dropping") {
		t.Fatalf("%+v", done)
	}
	w.contains(lab.ledgers(), "the first secret plan")

	lab.leaveAwaitingApproval("the second secret plan")
	lab.wantDropped(lab.must("restart", "--interrupt"), "the second secret plan")
	lab.leaveAwaitingApproval("the third secret plan")
	down := lab.must("down")
	lab.wantDropped(down, "the third secret plan")
	w.contains(down.Stderr, "positions and resting orders stay at the broker")
}

func TestTheModeBindsTheRealRuntime(t *testing.T) {
	w := newReleaseWorld(t)
	lab := w.createProject("local", w.Home, "lab")
	lab.must("up")
	lab.turnTradingOn()
	lab.site().ask("PUT", "/api/config/trading", `{"mode":"pro","observeExternalOrdersEvery":"7m"}`)
	lab.must("restart")
	alice := lab.process(aliceRole())

	lab.leaveAwaitingApproval("a secret plan")
	lab.wantDropped(lab.must("mode", "readonly"), "a secret plan")
	lab.wantOrdersTaken(false)
	lab.site().awaitAccount(lab.account)
	lab.wantOrdersTaken(false)
	w.want(testuser.Result{Stdout: w.Read(lab.home + "/data/config/trading.json")}, "mode", "readonly", "observeExternalOrdersEvery", "7m")
	lab.must("mode", "pro", "--yes")
	lab.wantOrdersTaken(true)

	// A dead UTA comes back with up, and Alice goes on.
	uta := lab.process(utaRole())
	if err := uta.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.Until("trading is down", func() bool { return lab.run("status", "--json").Field("result.status.trading.state") == "down" })
	up := lab.must("up", "--json")
	w.contains(up.Field("warnings"), "trading was down")
	w.want(up, "result.runtime.status.trading.state", "ready")
	lab.wantOrdersTaken(true)
	if !alice.Alive() {
		t.Fatal("Alice was restarted")
	}

	// A variable outranks the file, so the brake restarts the Runtime, and binds the next start too.
	lab.must("config", "set", "env.OPENALICE_TRADING_MODE", "pro")
	lab.must("restart")
	w.contains(w.Must("mode", "readonly", "--all").Stdout, "after a restart")
	lab.wantOrdersTaken(false)
	w.want(lab.must("restart", "--json"), "result.runtime.status.trading.mode", "readonly")
	lab.wantOrdersTaken(false)

	// The mode of a stopped project binds OpenAlice's own CLI.
	lab.must("down")
	lab.must("mode", "lite")
	lab.theirs("up", "--project", "lab")
	w.want(lab.must("status", "--json"), "result.status.trading.mode", "lite", "result.status.trading.state", "off")
	lab.wantOrdersTaken(false)
}

func TestTheBrakeStopsTradingWhereAliceCannotBeAsked(t *testing.T) {
	w := newReleaseWorld(t)
	lab := w.createProject("local", w.Home, "lab")
	lab.must("up")
	lab.turnTradingOn()
	lab.must("config", "set", "env.OPENALICE_TRUSTED_PROXIES", "127.0.0.1")
	lab.must("restart")
	w.want(lab.must("status", "--json"), "result.status.trading.state", "unknown", "result.status.trading.mode", "unknown")
	w.want(lab.run("restart", "--json"), "error.code", "ENOTIDLE")

	lab.must("mode", "readonly")
	if mode := lab.process(aliceRole()).Environ().Get("OPENALICE_TRADING_MODE"); mode != "readonly" {
		t.Fatalf("Alice's mode is forced to %q", mode)
	}
}
