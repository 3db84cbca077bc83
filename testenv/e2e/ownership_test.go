package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// forEachGuardian runs a test with a default project that is set to each kind of Guardian, on a port of its own.
func forEachGuardian(t *testing.T, test func(u user)) {
	t.Parallel()
	for name, configure := range map[string]func(user){
		"builtin":   func(user) {},
		"command":   func(u user) { u.Must("config", "set", "command", "fakealice serve {port}; true") },
		"openalice": func(u user) { u.Must("config", "set", "appDir", u.Checkout("app")) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			configure(u)
			test(u)
		})
	}
}

func (u user) wantNothingLeft() {
	u.t.Helper()
	left := slices.DeleteFunc(u.Processes(), func(p proc.Process) bool {
		return p.Environ().Get("OPENALICE_LAUNCHER") == ""
	})
	if len(left) > 0 {
		u.t.Fatalf("left running: %v", left)
	}
	for _, record := range []string{"state/guardian.lock", "state/runtime.lock", "workspaces/state/runtime.lock"} {
		if exists(u.DefaultHome(record)) {
			u.t.Fatalf("%s is left", record)
		}
	}
}

func TestTwentyUpsAtOnceAllSucceedAndStartOneRuntime(t *testing.T) {
	forEachGuardian(t, func(u user) {
		port := u.FreePort()
		var jobs []*testuser.Job
		for range 20 {
			jobs = append(jobs, u.Start("up", "--port", port, "--json"))
		}
		started, owners := 0, map[string]bool{}
		for _, job := range jobs {
			result := job.Finish()
			u.Equal("the class in "+result.Stderr, result.Field("result.runtime.status.class"), "running")
			owners[result.Field("result.runtime.status.owner.pid")] = true
			if result.Field("result.runtime.outcome") == "started" {
				started++
			}
		}
		if started != 1 || len(owners) != 1 {
			u.t.Fatalf("%d started, and the owners are %v", started, owners)
		}
		u.Must("down")
		u.wantNothingLeft()
	})
}

func TestUpDuringAShutdownWaitsAndStarts(t *testing.T) {
	u := newUser(t)
	u.Write(u.DefaultHome("fakealice-linger"), "")
	u.Must("up", u.Checkout("app"))
	u.Fails(1, "ETIMEDOUT", words("down --wait 1"), "down --force")
	u.WantClass("stopping")

	up := u.Start("up", "--json")
	u.Until("the start has been accepted", func() bool { return strings.Contains(u.Must("history").Stdout, "running") })
	u.Remove(u.DefaultHome("fakealice-linger"))
	u.Equal("the outcome", up.Finish().Field("result.runtime.outcome"), "started")
}

func TestTakeoverEndsEveryOrphanAndKeepsThePort(t *testing.T) {
	need.Time(t)
	forEachGuardian(t, func(u user) {
		port := u.FreePort()
		u.Must("up", "--port", port)
		u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
		orphans := u.Processes()

		u.WantClass("owned_elsewhere")
		for _, orphan := range orphans {
			u.Contains(u.Status("detail"), orphan.String())
		}
		u.Fails(1, "EOWNED", words("up"), "up --takeover")
		u.Equal("the address", u.Must("up", "--takeover", "--json").Field("result.runtime.status.endpoints.web"), "http://127.0.0.1:"+port)
		if len(orphans) == 0 || slices.ContainsFunc(orphans, proc.Process.Alive) || len(u.Processes()) != len(orphans)+1 {
			u.t.Fatalf("the orphans were %v, and now there are %v", orphans, u.Processes())
		}

		u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
		u.Equal("stopped", u.Must("down", "--json").Field("result.stopped"), "true")
		u.wantNothingLeft()
	})
}

func TestAnOrphanWithNoLockIsFoundAndOnlyInItsOwnHome(t *testing.T) {
	u := newUser(t)
	app := u.Checkout("app")
	u.Must("up", app)
	u.Must("up", app, "--home", "neighbour")
	guardian := u.Process("owner.pid")
	alice := u.Process("componentDetail.alice.pid")
	uta := u.Process("componentDetail.uta.pid")
	theirUTA := u.Process("componentDetail.uta.pid", "--home", "neighbour")
	u.Signal(guardian, syscall.SIGKILL)
	u.Signal(alice, syscall.SIGKILL)
	u.WantClass("owned_elsewhere")

	// Even with every lock deleted by hand, a second trading process is not started.
	u.Remove(u.DefaultHome("state"))
	u.Remove(u.DefaultHome("workspaces"))
	u.Fails(1, "EOWNED", words("up"), uta.String())
	u.Must("up", "--takeover")
	if uta.Alive() || !theirUTA.Alive() {
		t.Fatalf("our old UTA is alive: %t; the neighbour's: %t", uta.Alive(), theirUTA.Alive())
	}
}

func ownerRecord(pid int, started time.Time, more string) string {
	hostname, _ := os.Hostname()
	return fmt.Sprintf(`{"schemaVersion":1,"pid":%d,"hostname":%q,"token":"t","launcher":"cli-server","acquiredAt":%[3]q,"heartbeatAt":%[3]q,"processStartedAt":%[3]q%s}`,
		pid, hostname, api.Timestamp(started), more)
}

func TestStaleLocksAreClearedAndNoBystanderIsSignalled(t *testing.T) {
	forEachGuardian(t, func(u user) {
		bystander := u.StartCommand(u.Command("sleep", "600"))
		zombie := u.StartCommand(u.Command("true")) // never waited for
		u.Until("it is a zombie", func() bool { _, alive := proc.Find(zombie.Process.Pid); return !alive })
		u.Write(u.DefaultHome("state/guardian.lock/owner.json"), ownerRecord(bystander.Process.Pid, time.Now().Add(-time.Hour), ""))
		u.Write(u.DefaultHome("state/runtime.lock/owner.json"), "")
		u.Write(u.DefaultHome("workspaces/state/runtime.lock/owner.json"), ownerRecord(zombie.Process.Pid, time.Now(), ""))

		u.Must("up", "--port", u.FreePort())
		u.Must("down", "--force")
		u.wantNothingLeft()
		if _, alive := proc.Find(bystander.Process.Pid); !alive {
			u.t.Fatal("the process that had the reused pid was ended")
		}
	})
}

func TestALockOfAnotherMachineIsTakenOnlyWhenAskedAndSilent(t *testing.T) {
	u := newUser(t)
	lock := u.DefaultHome("state/guardian.lock/owner.json")
	u.Write(lock, ownerRecord(1, time.Now().Add(time.Hour), `,"machineId":"linux:another"`))
	u.WantClass("owned_elsewhere")
	u.Fails(1, "EOWNED", words("up --takeover"), "another machine")

	silent := ownerRecord(1, time.Now().Add(-time.Hour), `,"machineId":"linux:another"`)
	u.Write(lock, silent)
	u.Fails(1, "EOWNED", words("up"), "another machine")
	u.Fails(1, "EOWNED", words("down --force"), "another machine")
	u.Equal("the lock", u.Read(lock), silent)
	u.Contains(u.Must("up", "--takeover").Stderr, "removing")
}

// renameLockHost makes the default home's locks read as they would after this machine had been given another name.
func (u user) renameLockHost() {
	hostname, _ := os.Hostname()
	for _, lock := range []string{"state/guardian.lock", "state/runtime.lock", "workspaces/state/runtime.lock"} {
		if path := u.DefaultHome(lock + "/owner.json"); exists(path) {
			u.Write(path, strings.Replace(u.Read(path), `"hostname": `+strconv.Quote(hostname), `"hostname": "earlier-name"`, 1))
		}
	}
	u.Contains(u.Read(u.DefaultHome("state/guardian.lock/owner.json")), "earlier-name")
}

func TestAClonesLockHoldsUntilItIsSilent(t *testing.T) {
	u := newUser(t)
	u.Env = u.Env.With("OPENALICE_MACHINE_ID", "cloned")
	lock := u.DefaultHome("state/guardian.lock/owner.json")
	record := func(renewed time.Time) string {
		return fmt.Sprintf(`{"pid":1073741824,"hostname":"twin","machineId":"env:cloned","token":"t","launcher":"guardian-cli-server","heartbeatAt":%q}`,
			api.Timestamp(renewed))
	}
	fresh := record(time.Now().Add(time.Hour))
	u.Write(lock, fresh)
	for _, line := range []string{"up", "up --takeover", "down --force"} {
		u.Fails(1, "EOWNED", words(line), "twin", "earlier name")
	}
	u.Equal("the lock", u.Read(lock), fresh)

	u.Write(lock, record(time.Now().Add(-2*time.Minute)))
	u.Must("up", "--port", u.FreePort())
}

func TestAMachineThatWasRenamedStillStopsItsOwnRuntime(t *testing.T) {
	need.Time(t)
	forEachGuardian(t, func(u user) {
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			u.Must("up", "--port", u.FreePort())
			u.Signal(u.Process("owner.pid"), signal)
			u.renameLockHost()
			u.Must("down", "--force")
			u.wantNothingLeft()
		}
	})
}

func TestAUsersProcessWithTheRuntimesEnvironmentIsNotSignalled(t *testing.T) {
	u := newUser(t)
	app := u.Checkout("app")
	u.Must("up", app, "--port", u.FreePort())
	alices := u.Process("componentDetail.alice.pid").Environ()
	terminals := alices.With("AQ_WS_ID", "w")
	var theirs []proc.Process
	start := func(dir string, environ proc.Environ) {
		u.Write(dir+"/dist/main.js", "echo started; read line")
		cmd := u.Command("/bin/sh", "dist/main.js")
		cmd.Dir, cmd.Env = dir, environ
		input, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { input.Close() })
		job := u.StartCommand(cmd)
		job.Await("started")
		process, _ := proc.Find(job.Process.Pid)
		theirs = append(theirs, process)
	}
	start(u.Dir+"/mine", terminals)
	start(u.Dir+"/mine", alices)
	start(app, terminals)

	u.Must("down")
	u.WantClass("absent")
	for i, process := range theirs {
		if !process.Alive() {
			t.Errorf("the user's process %d was ended", i)
		}
	}
}

func TestTheOrphansOfAGuardianThatRanInATerminalAreFound(t *testing.T) {
	u := newUser(t)
	guardian := u.Command("fakealice", "scripts/guardian/prod.mjs")
	guardian.Dir = u.Checkout("app")
	guardian.Env = append(u.Env.With("OPENALICE_HOME", u.DefaultHome("")), "OPENALICE_LAUNCHER=cli-server",
		"OPENALICE_NODE_BINARY="+guardian.Path, "OPENALICE_APP_HOME="+guardian.Dir)
	guardian.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	u.StartCommand(guardian)
	u.AwaitClass("running")
	uta := u.Process("componentDetail.uta.pid")
	u.Signal(u.Process("owner.pid"), syscall.SIGKILL)

	u.Contains(u.Status("detail"), uta.String())
	u.Must("down")
	u.wantNothingLeft()
}

func TestAFrozenRuntimeIsUnhealthyAndForceEndsIt(t *testing.T) {
	need.Time(t)
	forEachGuardian(t, func(u user) {
		u.Must("up", "--port", u.FreePort())
		guardian := u.Process("owner.pid")
		for _, p := range u.Processes() {
			if !p.Is(guardian) {
				u.Signal(p, syscall.SIGSTOP)
			}
		}
		u.Equal("the class", u.Must("status", "--json").Field("result.status.class"), "unhealthy")

		u.Signal(guardian, syscall.SIGSTOP)
		u.Fails(1, "ESTOPUNSUPPORTED", words("down"), "suspended", "down --force")
		u.Must("down", "--force")
		u.wantNothingLeft()
	})
}

func TestADevelopmentOwnerIsReadButNotStopped(t *testing.T) {
	u := newUser(t)
	dev := u.Command("fakealice", "scripts/guardian/prod.mjs")
	dev.Dir = u.Checkout("app")
	dev.Env = append(u.Env.With("OPENALICE_HOME", u.DefaultHome("")), "OPENALICE_LAUNCHER=dev", "OPENALICE_NODE_BINARY="+dev.Path)
	job := u.StartCommand(dev)
	u.AwaitClass("running")
	u.Equal("the surface", u.Status("owner.surface"), "dev")

	for _, line := range []string{"down", "down --force", "restart --force"} {
		u.Fails(1, "ESTOPUNSUPPORTED", append(words(line), "--wait", "1"), "belongs to dev")
	}
	u.Fails(1, "EOWNED", words("up"), "--takeover")
	u.Equal("the owner", u.Status("owner.pid"), strconv.Itoa(job.Process.Pid))

	u.Must("up", "--takeover", "--app-dir", dev.Dir, "--port", u.FreePort())
	u.Equal("the surface", u.Status("owner.surface"), "cli-server")
	job.Finish()
	u.Equal("the number of processes", strconv.Itoa(len(u.Processes())), "3")
}

func TestOneHomeUnderTwoNamesRunsOnce(t *testing.T) {
	u := newUser(t)
	long := u.Dir + "/" + strings.Repeat("deep/", 20) + "home"
	owner := u.Must("up", "--home", long, "--json").Field("result.runtime.status.owner.pid")
	if exists(long + "/state/guardian-control.sock") {
		t.Fatal("a socket path that long must fall back to the temporary directory")
	}
	u.Link(long, u.Dir+"/link")
	u.Env = u.Env.With("TMPDIR", u.Home)
	again := u.Must("up", "--home", u.Dir+"/link", "--json")
	u.Equal("the outcome", again.Field("result.runtime.outcome"), "already-running")
	u.Equal("the owner", again.Field("result.runtime.status.owner.pid"), owner)
	u.WantClass("running", "--home", u.Dir+"/link")
	u.Must("down", "--home", long)
	u.wantNothingLeft()
}

func TestARuntimeWhoseHomeWasDeletedCanStillBeStopped(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.Remove(u.DefaultHome(""))
	u.WantClass("owned_elsewhere")
	u.Must("down")
	u.wantNothingLeft()
	if exists(u.DefaultHome("")) {
		t.Fatal("the home was made again")
	}
}

func TestLifecycleLeavesTheProductsFilesAlone(t *testing.T) {
	forEachGuardian(t, func(u user) {
		u.Must("config", "set", "port", u.FreePort())
		for _, file := range []string{
			"data/config/engine.json", "data/config/accounts.json", "data/trading/a/commits.json",
			"workspaces/workspaces/w/.alice/workspace.json",
		} {
			u.Write(u.DefaultHome(file), "{}")
		}
		u.Write(u.DefaultHome("workspaces/workspaces.json"), `{"version":1,"workspaces":[]}`)
		u.Must("up") // what OpenAlice writes at its own first start is its business
		u.Must("down")
		product := func() string {
			return u.Snapshot(u.DefaultHome("data"), u.DefaultHome("workspaces/workspaces"), u.DefaultHome("workspaces/workspaces.json"))
		}
		before := product()
		for _, line := range []string{"up", "status", "up", "restart", "down --force", "restart", "down"} {
			u.Must(words(line)...)
		}
		u.Equal("the home", product(), before)
		u.Equal("a file from before the first start", u.Read(u.DefaultHome("data/config/accounts.json")), "{}")
	})
}
