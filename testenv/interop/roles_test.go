//go:build linux

package interop

import (
	"fmt"
	"strings"
	"testing"

	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// copyAs is the project that a transfer or a restore makes of p, and the flags that name it.
func (p *project) copyAs(machine, userHome, key string) (copied *project, flags []string) {
	copied = &project{w: p.w, machine: machine, key: key, home: userHome + "/" + key, userHome: userHome, account: p.account}
	return copied, []string{"--to-machine", machine, "--to-project", key, "--to-home", copied.home}
}

func (p *project) restoreAs(machine, userHome, key string) *project {
	p.w.t.Helper()
	p.must("project", "backup", "--stop-source", "--no-encrypt", "--output", key+".tar.zst")
	copied, flags := p.copyAs(machine, userHome, key)
	p.w.Must(append([]string{"project", "restore", key + ".tar.zst"}, flags...)...)
	return copied
}

func (p *project) wantRole(class, role, mode string) {
	p.w.t.Helper()
	p.w.want(p.run("status", "--json"),
		"result.status.class", class, "result.status.trading.role.name", role, "result.status.trading.mode", mode)
}

// wantTheirStartInLite starts a home with OpenAlice's own CLI, and asks OpenAlice itself.
func (p *project) wantTheirStartInLite() {
	p.w.t.Helper()
	started := p.theirs("up", "--home", p.home)
	theirs := site{p.w, started.Field("result.runtime.status.endpoints.web")}
	p.w.want(testuser.Result{Stdout: theirs.ask("GET", "/api/trading/status", "")}, "mode", "lite", "available", "false")
	if theirs.order(p.account, "an order from a copy") {
		p.w.t.Fatalf("%s took an order", p.home)
	}
}

func TestATransferCarriesTheModeAndItsSourceNeverTradesAgain(t *testing.T) {
	w := newReleaseWorld(t)
	box := w.box()
	old := w.createProject("local", w.Home, "old")
	old.must("up")
	old.turnTradingOn()
	old.wantOrdersTaken(true)
	old.must("config", "set", "env.OPENALICE_TRADING_MODE", "readonly")
	old.must("config", "set", "env.TZ", "Asia/Tokyo")
	moved, flags := old.copyAs("box", box.Home, "moved")
	w.Must(append(strings.Fields("project transfer --yes --stop-source --from old"), flags...)...)

	w.Must("project", "remove", "old", "--yes")
	w.want(w.Run("up", "--json", "--home", old.home), "error.code", "ERETIRED")
	old.wantTheirStartInLite()

	moved.must("up")
	moved.wantRole("running", "active", "readonly")
	moved.site().awaitAccount(moved.account)
	moved.wantOrdersTaken(false)
	w.Equal("TZ", moved.process(aliceRole()).Environ().Get("TZ"), "Asia/Tokyo")

	uta := moved.process(utaRole())
	moved.must("config", "set", "retired", "true")
	moved.wantRole("absent", "retired", "lite")
	if uta.Alive() {
		t.Fatal("a retired project's UTA runs on")
	}
	moved.must("config", "unset", "retired")
	moved.wantRole("absent", "active", "readonly")
}

func TestAStandbyTradesOnlyAfterItsPromotion(t *testing.T) {
	w := newReleaseWorld(t)
	box := w.Machine(sshd.Options{Alias: "direct", Env: w.shared})
	link := shape.Start(t, box.Address(), 0)
	w.AddHost(box.HostBlock("box", box.Via(link.Port)...))
	w.Must("machine", "add", "box", "--label", "box", "--yes")
	live := w.createProject("box", box.Home, "live")
	live.must("up", "--port", "48100")
	live.turnTradingOn()
	live.wantOrdersTaken(true)
	desk := testuser.Field(live.site().ask("POST", "/api/workspaces", `{"tag":"desk","template":"chat"}`), "workspace.dir")
	w.Write(desk+"/.alice/issues/scan.md", "---\ntitle: Scan\nwhen: {kind: at, at: \"2099-01-01T00:00:00Z\"}\n---\nScan\n")

	spare := live.restoreAs("local", w.Home, "spare")
	spare.wantTheirStartInLite()
	w.contains(spare.must("up").Stderr, "desk/scan")
	spare.wantRole("running", "standby", "lite")

	live.wantOrdersTaken(true)
	promote := strings.Fields("project promote local/spare --yes --json")
	w.want(w.Run(promote...), "error.code", "EORIGINALNEWER")
	live.wantRole("running", "active", "pro")

	link.Close()
	w.want(w.Run(promote...), "error.code", "EORIGINALUNREACHED")
	spare.wantOrdersTaken(false)
	w.want(w.Must(append(promote, "--original-is-off")...), "result.unretired.0.project", "live", "result.status.trading.state", "ready")
	spare.wantOrdersTaken(true)

	w.Write(w.SSHConfig, strings.ReplaceAll(w.Read(w.SSHConfig), fmt.Sprintln("Port", link.Port), fmt.Sprintln("Port", box.Port)))
	doctor := w.Run("doctor", "--all")
	if doctor.Status != 1 {
		t.Fatalf("two copies trade, and doctor gives %+v", doctor)
	}
	w.contains(doctor.Stdout, "alicectl project promote local/spare")
	w.contains(w.Must(promote...).Field("warnings"), "has trades or scheduled runs that this copy lacks")
	live.wantRole("absent", "retired", "lite")
	w.Must("status", "--all")

	// An original that is reached, and has only been restarted since the backup, gives way.
	back := spare.restoreAs("box", box.Home, "back")
	w.want(w.Must("project", "promote", "box/back", "--yes", "--json"), "result.retired.0.project", "spare")
	spare.wantRole("absent", "retired", "lite")
	back.must("up")
	back.wantOrdersTaken(true)
}
