//go:build linux

package interop

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/testenv/testuser"
)

// supervise starts a project under a supervisor, in pro.
func supervise(t *testing.T, prepare func(*project)) (*project, *testuser.Pager) {
	w := newReleaseWorld(t)
	w.SaveQuietSettings()
	p := w.createProject("local", w.Home, "live")
	p.must("mode", "pro", "--yes")
	prepare(p)
	pager := w.Pager()
	w.Supervise(p.selectors()...)
	return p, pager
}

func superviseTrader(t *testing.T) (*project, *testuser.Pager) {
	p, pager := supervise(t, func(*project) {})
	p.turnTradingOn()
	return p, pager
}

// strike signals a process, and waits until it is gone and an order is filled again. No command of ours runs meanwhile.
func (p *project) strike(victim proc.Process, signal syscall.Signal, site site) {
	p.w.t.Helper()
	p.w.Signal(victim, signal)
	p.w.Until(victim.String()+" is gone", func() bool { return !victim.Alive() })
	p.w.Until("Alice listens", site.listens)
	site.awaitAccount(p.account)
	if !site.order(p.account, "after the fault") {
		p.w.t.Fatal("no order was taken after the fault")
	}
}

func TestASupervisorMendsTheRealUTAAndSparesASlowOne(t *testing.T) {
	p, pager := superviseTrader(t)
	p.must("restart") // each change to the account has restarted UTA, and the last of those must be over
	w, site, alice, uta := p.w, p.site(), p.process(aliceRole()), p.process(utaRole())

	// The push is sent while UTA stands still for two thirds of the time that counts as frozen.
	// It goes to UTA directly: Alice might use an idle connection, which UTA closes as soon as it runs again.
	site.awaitAccount(p.account)
	direct := site
	direct.base = api.LoopbackURL(p.ports()[ports.UTA])
	w.Signal(uta, syscall.SIGSTOP)
	thaw := time.AfterFunc(10*time.Second, func() { _ = uta.Signal(syscall.SIGCONT) })
	defer thaw.Stop()
	if taken := direct.order(p.account, "a slow push"); !taken || !uta.Alive() {
		t.Fatalf("a slow UTA took the order: %t; it is alive: %t\n%s", taken, uta.Alive(), p.must("history").Stdout)
	}
	w.contains(p.ledgers(), "a slow push")

	// Each of these has OpenAlice restart UTA.
	site.ask("PUT", "/api/config/trading", `{"mode":"readonly"}`)
	pager.Await("once mode-lowered")
	site.ask("PUT", "/api/config/trading", `{"mode":"pro"}`)
	w.contains(pager.Await("once mode-raised"), "mode readonly")
	site.awaitAccount(p.account)
	w.Equal("the alerts so far", pager.Summary(), "once mode-lowered, once mode-raised")

	p.strike(p.process(utaRole()), syscall.SIGSTOP, site)
	w.Contains(pager.Await("opened trading-down"), "UTA has not answered for 15s", "may have reached the broker unrecorded")
	p.strike(p.process(utaRole()), syscall.SIGKILL, site)
	if !alice.Alive() {
		t.Fatal("Alice was restarted too")
	}
	w.Contains(p.must("history").Stdout, "restarted UTA: UTA has not answered", "restarted UTA: UTA has died", "The log of local/live before")
}

func TestASupervisorMendsTheRealAlice(t *testing.T) {
	p, pager := superviseTrader(t)
	site := p.site()
	p.strike(p.process(aliceRole()), syscall.SIGKILL, site)
	p.w.contains(pager.Await("opened crash"), "Alice was killed by SIGKILL")
	// She listens a moment before she counts as ready, and a start is given far longer than an answer.
	p.w.Until("the supervisor has found her well", func() bool { return p.run("status", "--json").Field("result.status.guard.incidents.#") == "0" })
	p.strike(p.process(aliceRole()), syscall.SIGSTOP, site)
	p.w.contains(pager.Await("opened hang"), "Alice has not answered")
	pager.Await("ended hang")
	p.w.want(p.must("status", "--json"), "result.status.guard.guarded", "true", "result.status.guard.incidents.#", "0")
	p.w.t.Log(pager.Summary(), "\n", p.must("history").Stdout)
}

func (p *project) awaitOtherAlice(old proc.Process) (found proc.Process) {
	p.w.t.Helper()
	p.w.Until("another Alice is started", func() bool {
		for _, found = range p.w.running(aliceRole()) {
			if !found.Is(old) {
				return true
			}
		}
		return false
	})
	return found
}

func TestASupervisorReplacesARealAliceThatFreezesWhileStarting(t *testing.T) {
	p, pager := superviseTrader(t)
	site, first := p.site(), p.process(aliceRole())
	p.w.Signal(first, syscall.SIGKILL)
	p.strike(p.awaitOtherAlice(first), syscall.SIGSTOP, site)
	pager.Await("opened crash")
	p.w.Contains(p.must("history").Stdout, "froze while it was starting", "suspended Alice")
}

func TestASupervisorReplacesARealAliceThatIsBlockedWhileStarting(t *testing.T) {
	p, _ := superviseTrader(t)
	site, first := p.site(), p.process(aliceRole())
	// She waits for ever to read a pipe, while her timers go on.
	registry := p.home + "/workspaces/workspaces.json"
	if err := errors.Join(os.RemoveAll(registry), syscall.Mkfifo(registry, 0o600)); err != nil {
		t.Fatal(err)
	}
	p.w.Signal(first, syscall.SIGKILL)
	blocked := p.awaitOtherAlice(first)
	p.w.Until("the supervisor has given her up", func() bool { return !blocked.Alive() })
	p.w.Remove(registry)
	p.strike(blocked, 0, site)
	p.w.Contains(p.must("history").Stdout, "Alice had done no work")
}

func TestASupervisorMendsTheRealGuardian(t *testing.T) {
	p, pager := superviseTrader(t)
	site, uta := p.site(), p.process(utaRole())
	guardian := p.process(guardianRole())
	p.w.Signal(guardian, syscall.SIGSTOP)
	p.w.contains(pager.Await("opened hang"), "the Guardian has not answered")
	p.strike(uta, 0, site)

	p.w.Until("it is running", func() bool { return p.run("status", "--json").Field("result.status.class") == "running" })
	uta = p.process(utaRole())
	p.w.Signal(p.process(guardianRole()), syscall.SIGKILL)
	pager.Await("opened crash")
	p.strike(uta, 0, site)
	p.w.Equal("the UTAs", strings.Repeat("!", len(p.w.running(utaRole()))), "!")
}

func TestASupervisorMendsTheRealConnectorAndTellsOfAnIssueThatCannotRun(t *testing.T) {
	p, pager := supervise(t, func(p *project) { p.w.Write(p.home+"/data/config/connector-service.json", `{"enabled":true}`) })
	dir := testuser.Field(p.site().ask("POST", "/api/workspaces", `{"tag":"desk","template":"chat"}`), "workspace.dir")
	const issue = "---\ntitle: A private plan\nagent: claude\nwhen: {kind: at, at: \"2099-01-01T00:00:00Z\"}\n---\nA private prompt\n"
	p.w.Write(dir+"/.alice/issues/scan.md", issue)
	p.w.Signal(p.w.Supervisor(p.selectors()...), syscall.SIGKILL) // the next one reads the Issues at once
	alert := pager.Await("opened issue-failing")
	p.w.contains(alert, "desk/scan (blocked)")
	p.w.Lacks(alert, "private")

	connector := role{name: "connector"}
	p.w.Until("the Connector is ready", func() bool { return p.run("status", "--json").Field("result.status.components.connector") == "ready" })
	frozen, uta := p.process(connector), p.process(utaRole())
	p.w.Signal(frozen, syscall.SIGSTOP)
	pager.Await("opened connector-down")
	p.w.Until("there is a new Connector", func() bool { return !frozen.Alive() && len(p.w.running(connector)) == 1 })
	if !uta.Alive() {
		t.Fatal("UTA was restarted too")
	}
}

func TestALoginIsNoFaultAndHidesNone(t *testing.T) {
	p, pager := supervise(t, func(p *project) { p.must("config", "set", "env.OPENALICE_TRUSTED_PROXIES", "127.0.0.1") })
	status := func(field string) string { return p.run("status", "--json").Field("result.status." + field) }
	p.w.Equal("trading", status("trading.state"), "unknown")
	alice, uta := p.process(aliceRole()), p.process(utaRole())
	p.w.Signal(uta, syscall.SIGKILL)
	pager.Await("ended trading-down")
	p.w.Equal("the alerts", pager.Summary(), "opened trading-down, ended trading-down")
	if !alice.Alive() || p.process(utaRole()).Is(uta) {
		t.Fatal("Alice was restarted, or UTA was not")
	}
}
