package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// diagnosis is a doctor's report.
type diagnosis struct {
	user
	testuser.Result
}

// doctor runs doctor, whose exit status must agree with its report.
func (u user) doctor(args ...string) diagnosis {
	u.t.Helper()
	result := u.Run(append([]string{"doctor", "--json"}, args...)...)
	if failed := result.Field("result.doctor.overall") == "error"; result.Field("ok") != "true" || failed != (result.Status == 1) {
		u.t.Fatalf("doctor: %+v", result)
	}
	return diagnosis{u, result}
}

// finds checks one check's verdict, and words of what it says.
func (d diagnosis) finds(id, verdict string, words ...string) diagnosis {
	d.t.Helper()
	for line := range strings.Lines(rows(d.Result, "result.doctor.checks", "id", "status", "summary", "detail", "hint", "nextActions")) {
		if strings.HasPrefix(line, id+" ") {
			d.Contains(line, append(words, id+" "+verdict+" ")...)
			return d
		}
	}
	d.t.Fatalf("there is no check %s: %s", id, d.Stdout)
	return d
}

func TestDoctorKeepsOpenAlicesChecksAndChangesNothing(t *testing.T) {
	forEachMachine(t, func(u user, home string) {
		untouched := func(args ...string) diagnosis {
			before := u.Snapshot(u.Home, strings.TrimSuffix(home, "/.openalice"))
			report := u.doctor(args...)
			u.Equal("the files", u.Snapshot(u.Home, strings.TrimSuffix(home, "/.openalice")), before)
			return report
		}
		absent := untouched().finds("runtime.ownership", "pass", "stopped").finds("runtime.web", "pass").
			finds("runtime.last-run", "pass", "no Runtime has run")
		u.Equal("overall", absent.Field("result.doctor.overall"), "stopped")

		u.Must("up", u.Checkout("app"))
		// Opening a FIFO would block, so doctor's return shows that it reads no credential.
		for _, secret := range []string{"sealing.key", "data/config/accounts.json"} {
			if err := syscall.Mkfifo(home+"/"+secret, 0o600); err != nil {
				u.t.Fatal(err)
			}
		}
		running := untouched("--wait", "30").finds("runtime.node", "pass", "22.19.0").finds("runtime.provider", "pass", "0.90.0").
			finds("home.secrets", "pass", "(2 found)")
		u.Contains(rows(running.Result, "result.doctor.checks", "id"),
			"cli.provenance\nruntime.node\nruntime.ownership\nruntime.web\ncomponent.alice\n"+
				"component.uta\ncomponent.connector\nruntime.provider\nupdate.metadata\nruntime.logs\n")
		u.Equal("the class", running.Field("result.doctor.runtime.class"), "running")
		u.Contains(u.Run("doctor").Stdout, "OpenAlice Doctor: ", "\n[PASS] component.alice: Alice is ready\n")

		u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
		untouched().finds("runtime.processes", "fail", "the Guardian is gone", "up --takeover").finds("runtime.locks", "warn", "stale")
	})
}

func TestDoctorFindsAFrozenAliceAndHowTheLastRunEnded(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	alice := u.Process("componentDetail.alice.pid")
	u.Signal(alice, syscall.SIGSTOP)
	u.doctor("--wait", "1").finds("runtime.ownership", "fail").finds("runtime.web", "fail").
		finds("runtime.processes", "fail", "frozen", alice.String())

	u.Signal(alice, syscall.SIGKILL)
	u.AwaitClass("absent")
	u.doctor().finds("runtime.last-run", "fail", "Alice (pid ", "was killed")
	u.Must("down")
	u.doctor().finds("runtime.last-run", "pass", "on request")

	// A crash that leaves no lock behind shows only in the log, and a shutdown nowhere.
	u.Must("up")
	u.Signal(u.Process("owner.pid"), syscall.SIGTERM)
	u.AwaitClass("absent")
	u.doctor().finds("runtime.last-run", "warn", "other than down")
	u.Write(u.DefaultHome("logs/server.log"),
		"[guardian/prod] starting\n[guardian/prod] Alice exited unexpectedly (code=1, signal=null)\n[guardian/prod] shutting down\n")
	u.doctor().finds("runtime.last-run", "fail", "Alice exited with status 1")
}

func TestDoctorFindsWhatIsWrongWithAHome(t *testing.T) {
	u := newUser(t)
	home := u.Dir + "/" + strings.Repeat("long", 20)
	u.Write(home+"/data/config/_meta.json", "{}")
	u.Write(home+"/data/config/engine.json", "{\n\n,}")
	u.Write(home+"/data/config/ports.json", `{"web":`+u.occupy()+`}`)
	u.Write(home+"/sealing.key", "hunter2")
	u.Write(home+"/logs/server.log", "")
	for _, err := range []error{
		os.Chmod(home, 0o755), os.Chmod(home+"/sealing.key", 0o644), os.Truncate(home+"/logs/server.log", 1<<30),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	u.Env = u.Env.With("PATH", string(programs))
	u.doctor("--home", home).
		finds("runtime.node", "fail", "none is on PATH").finds("runtime.git", "warn").finds("runtime.next-start", "fail", "_meta.json").
		finds("home.config", "fail", "engine.json", "line 3").finds("runtime.port", "fail", "ports.json", "in use by").
		finds("home.secrets", "warn", "sealing.key (0644)").finds("runtime.log-size", "warn", "1.0 GiB").finds("runtime.socket", "warn")

	u.Link(u.Dir, home+"/logs")
	u.Write(home+"/state/guardian.lock/owner.json", `{"pid":1,"hostname":"far","machineId":"linux:far"}`)
	u.doctor("--home", home).finds("runtime.logs", "fail").finds("runtime.log-size", "unverified").
		finds("runtime.locks", "fail", "another machine, far").finds("runtime.processes", "unverified")
}

func TestDoctorWorksWithABrokenConfiguration(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	u.Write(u.Home+testuser.ConfigDir+"/config.json", "{\n,")
	blind := u.doctor().finds("config.supervisor", "fail", "line 2").finds("runtime.ownership", "unverified")
	u.Equal("the status", blind.Field("result.doctor.runtime"), "null")
	u.doctor("--home", u.DefaultHome(""), "--wait", "30").finds("config.supervisor", "fail", "line 2").
		finds("runtime.ownership", "pass", "running")
	u.Fails(2, "EUSAGE", words("doctor --machine nowhere"))
}

func TestDoctorChecksTheRouteAndSumsUpTheFleet(t *testing.T) {
	u := newUser(t)
	bare, _ := u.AddMachine("bare")
	u.AddMachine("box")
	_, dead := u.AddMachine("dead")
	dead.Close()
	u.Remove(bare.Home + "/.local")

	route := u.doctor("--machine", "box").finds("route.ssh", "pass", "127.0.0.1").finds("route.agent", "pass")
	u.Contains(rows(route.Result, "result.doctor.checks", "id"), "route.round-trip", "route.clock")
	u.doctor("--machine", "dead").finds("route.ssh", "fail", "refused").finds("runtime.ownership", "unverified")
	u.doctor("--machine", "bare").finds("route.agent", "fail", "does not upload the agent")

	all := u.Run("doctor", "--all", "--json")
	u.Equal("the fleet", rows(all, "result.targets", "target.machine", "target.project", "doctor.overall"),
		"local default stopped\nbare error\nbox default stopped\ndead error")
	u.Contains(u.Run("doctor", "--all").Stdout, "OpenAlice Doctor: error", "\ndead:\n[FAIL] route.ssh")
	if all.Status != 1 || exists(bare.Home+"/.local") {
		t.Fatalf("the exit status is %d, or an agent was uploaded", all.Status)
	}
}

func TestDoctorUsesAnAgentOfAnotherBuild(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{})
	ours := u.Must("machine", "add", "box", "--label", "box", "--yes", "--json").Field("result.route.agentPath")
	if err := os.Rename(ours, box.Home+"/.local/share/alicectl/agents/alice-agent-"+strings.Repeat("0", 64)); err != nil {
		t.Fatal(err)
	}
	u.doctor("--machine", "box").finds("runtime.ownership", "pass", "stopped")
	if exists(ours) {
		t.Fatal("doctor uploaded an agent")
	}
}
