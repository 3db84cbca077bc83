//go:build linux

package interop

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// project is one registered project of a machine, as its user reaches it with either CLI.
type project struct {
	w                  world
	machine, key, home string
	// userHome is the HOME of the account that it belongs to.
	userHome string
	account  string
}

func (w world) createProject(machine, userHome, key string) *project {
	w.t.Helper()
	p := &project{w: w, machine: machine, key: key, home: userHome + "/" + key, userHome: userHome}
	w.Must("--machine", machine, "create", "alice-project", "--name", key, "--home", p.home, "--yes")
	w.quietHome(p.home)
	return p
}

func (p *project) selectors() []string { return []string{"--machine", p.machine, "--project", p.key} }

func (p *project) run(args ...string) testuser.Result {
	return p.w.Run(append(args, p.selectors()...)...)
}

func (p *project) must(args ...string) testuser.Result {
	p.w.t.Helper()
	return p.w.Must(append(args, p.selectors()...)...)
}

// theirs runs OpenAlice's own CLI as the project's account, and requires it to succeed.
func (p *project) theirs(args ...string) testuser.Result {
	p.w.t.Helper()
	cmd := p.w.openalice(append(args, "--json")...)
	cmd.Env = p.w.Env.With("HOME", p.userHome)
	result := p.w.StartCommand(cmd).Finish()
	if result.Status != 0 {
		p.w.t.Fatalf("openalice %q: %+v", args, result)
	}
	return result
}

func (p *project) site() site { return p.w.site(p.selectors()...) }

func (p *project) turnTradingOn() { p.account = p.site().addAccount("Paper of " + p.key) }

func (p *project) process(as role) proc.Process {
	p.w.t.Helper()
	for _, process := range p.w.running(as) {
		if process.Environ().Get("OPENALICE_HOME") == p.home {
			return process
		}
	}
	p.w.t.Fatalf("project %s has no %s", p.key, as.name)
	return proc.Process{}
}

func (p *project) ports() ports.Set { return ports.Told(p.process(aliceRole()).Environ()) }

// ledgers is the text of every trade ledger in the home.
func (p *project) ledgers() string {
	var text strings.Builder
	accounts, _ := os.ReadDir(p.home + "/data/trading")
	for _, account := range accounts {
		ledger, _ := os.ReadFile(p.home + "/data/trading/" + account.Name() + "/commit.json")
		text.Write(ledger)
	}
	return text.String()
}

// wantEachTradesOnItsOwn places an order through each project, and looks for it in every ledger.
func (w world) wantEachTradesOnItsOwn(round string, projects ...*project) {
	w.t.Helper()
	for _, p := range projects {
		site, message := p.site(), round+" order of "+p.key
		site.awaitAccount(p.account)
		if !site.order(p.account, message) {
			w.t.Fatalf("the %s was refused", message)
		}
		for _, other := range projects {
			if other != p && site.order(other.account, "stray "+message) {
				w.t.Fatalf("%s took an order for the account of %s", p.key, other.key)
			}
			if found := strings.Contains(other.ledgers(), message); found != (other == p) {
				w.t.Fatalf("the %s is in the ledger of %s: %t", message, other.key, found)
			}
		}
		w.want(p.must("status", "--json"), "result.status.class", "running", "result.fault", "")
	}
}

func TestTwoProjectsTradeOnOneMachineUnderEitherCLI(t *testing.T) {
	for _, machine := range []string{"local", "box"} {
		t.Run(machine, func(t *testing.T) {
			w := newReleaseWorld(t)
			userHome := w.Home
			if machine == "box" {
				userHome = w.box().Home
			}
			live, lab := w.createProject(machine, userHome, "live"), w.createProject(machine, userHome, "lab")
			w.Must("project", "use", machine+"/live")
			live.must("up")
			lab.must("up")
			lab.turnTradingOn()
			live.turnTradingOn()
			w.wantEachTradesOnItsOwn("first", live, lab)
			w.want(lab.run("doctor", "--json"), "result.doctor.summary.failures", "0")

			listed := live.theirs("project", "list").Stdout
			for _, p := range []*project{live, lab} {
				w.contains(listed, p.home)
				w.want(p.theirs("status", "--project", p.key), "result.status.class", "running")
				w.want(p.theirs("down", "--project", p.key), "result.stopped", "true")
			}
			for _, p := range []*project{lab, live} {
				w.want(p.theirs("up", "--project", p.key), "result.runtime.outcome", "started")
			}
			w.wantEachTradesOnItsOwn("second", live, lab)

			w.Must("restart", "--all", "--yes")
			w.wantEachTradesOnItsOwn("third", live, lab)
			w.Must("down", "--all", "--yes")
			w.wantNothingLeft(live.home)
		})
	}
}

func TestNeighbouringWebPinsAndADeadUTAShareNothing(t *testing.T) {
	w := newWorld(t)
	a, b := w.createProject("local", w.Home, "a"), w.createProject("local", w.Home, "b")
	a.must("config", "set", "port", "48100")
	b.must("config", "set", "port", "48101")
	a.must("up")
	a.turnTradingOn()
	uta := a.process(utaRole())
	if err := uta.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.Until("the UTA is dead", func() bool { return !uta.Alive() })

	b.must("up")
	b.turnTradingOn()
	if a.site().order(b.account, "stray") || strings.Contains(b.ledgers(), "stray") {
		t.Fatal("an order sent to a was filled on the account of b")
	}
	a.must("restart")
	w.wantEachTradesOnItsOwn("later", a, b)
}

func TestASharedUTAPortIsFoundAndMended(t *testing.T) {
	w := newWorld(t)
	a, b := w.createProject("local", w.Home, "a"), w.createProject("local", w.Home, "b")
	w.want(w.theirs(a.home, "up", "--port", "8080"), "result.runtime.outcome", "started")
	w.want(a.must("status", "--json"), "result.fault", "")
	w.want(w.theirs(b.home, "up", "--port", "8090"), "result.runtime.outcome", "started")
	a.turnTradingOn()

	for _, p := range []*project{a, b} {
		status := p.run("status", "--json")
		w.want(status, "result.fault.code", "EPORTSHARED", "result.status.class", "running")
		w.contains(status.Field("result.fault.nextActions"), "restart")
		doctor := p.run("doctor", "--json")
		w.want(doctor, `result.doctor.checks.#(id=="runtime.port").status`, "fail")
		if status.Status != 1 || doctor.Status != 1 {
			t.Fatalf("status exits %d, and doctor %d", status.Status, doctor.Status)
		}
	}

	w.want(b.must("restart", "--json"), "result.runtime.status.endpoints.web", "http://127.0.0.1:8090")
	b.turnTradingOn()
	w.wantEachTradesOnItsOwn("mended", a, b)
}

func TestAnotherAccountCannotTakeAPromisedUTAPort(t *testing.T) {
	if os.Getuid() != 0 {
		need.Missing(t, "root, to act as a second account")
	}
	w := newReleaseWorld(t)
	ours := w.createProject("local", w.Home, "a")
	ours.must("up")
	promised := ours.ports()

	// The second account sees none of the first's processes or records, and wants the very same block.
	const nobody = 65534
	second := newEmptyWorld(t)
	second.installRelease(second.Home+"/.openalice", "0.94.0-linux-x64-a7f1e9a3d55964ed")
	second.quietHome(second.Home + "/.openalice")
	launchRecord := func(of world, selectors ...string) string {
		id := of.Must(append([]string{"status", "--json"}, selectors...)...).Field("result.status.aliceProject.id")
		return of.Home + "/.config/openalice/alicectl/launches/" + id + ".json"
	}
	second.Write(launchRecord(second), `{"ports":`+testuser.Field(w.Read(launchRecord(w, ours.selectors()...)), "ports")+`}`)
	second.copyTree(w.Programs.Path("alicectl"), second.Dir+"/alicectl")
	second.shell("chown", "-R", "65534:65534", second.Dir)
	up := func(environ proc.Environ) testuser.Result {
		cmd := second.Command(second.Dir+"/alicectl", "up", "--json")
		cmd.Env = environ
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return second.StartCommand(cmd).Finish()
	}

	pinned := up(second.Env.With("OPENALICE_UTA_PORT", strconv.Itoa(promised[ports.UTA])))
	second.want(pinned, "error.code", "EADDRINUSE")
	second.contains(pinned.Field("error.message"), "claimed by another Runtime")

	second.want(up(second.Env), "result.runtime.outcome", "started")
	for role, port := range ports.Told(second.only(aliceRole()).Environ()) {
		if slices.ContainsFunc(ports.Roles(), func(other ports.Role) bool { return promised[other] == port }) {
			t.Fatalf("the second account's %s port is %d, of %v", role, port, promised)
		}
	}
}

// A claim that a Workspace's terminal inherited would outlive its Runtime, and refuse that project's next start.
func TestOnlyTheGuardianHoldsTheClaimsOnItsPorts(t *testing.T) {
	w := newWorld(t)
	w.quietHome(w.Home + "/.openalice")
	w.Must("up")
	uta := ports.Told(w.only(aliceRole()).Environ())[ports.UTA]
	isClaimed := func() bool {
		conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: uta})
		if err == nil {
			conn.Close()
		}
		return err != nil
	}
	if !isClaimed() {
		t.Fatal("the UTA port is not claimed while the Runtime runs")
	}
	w.signal(guardianRole(), syscall.SIGKILL)
	w.only(aliceRole())
	w.Until("the claim is gone, though Alice lives", func() bool { return !isClaimed() })
}
