package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// rows sums up an array in a command's JSON, as a line of the named fields for each element.
func rows(result testuser.Result, array string, fields ...string) string {
	var lines []string
	for i := 0; result.Field(fmt.Sprintf("%s.%d", array, i)) != ""; i++ {
		var values []string
		for _, field := range fields {
			values = append(values, result.Field(fmt.Sprintf("%s.%d.%s", array, i, field)))
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(values, " ")), " "))
	}
	return strings.Join(lines, "\n")
}

func TestInspectGivesEachMachineItsStateAndCause(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.AddMachine("good")
	locked, _ := u.AddMachine("locked")
	_, dead := u.AddMachine("dead")
	off, _ := u.AddMachine("off")
	confused, _ := u.AddMachine("confused")
	u.Must("--machine", "good", "up")
	u.Must("project", "use", "good/default")
	u.Must("machine", "disable", "off", "--yes")
	u.Write(locked.AuthorizedKeysFile, "")
	u.Write(confused.Home+testuser.ConfigDir+"/config.json", "{")
	dead.Close()

	logins := off.Connections()
	all := u.Must("machine", "inspect", "--json")
	u.Equal("the machines", rows(all, "machines", "key", "connection", "issue.code", "capabilities.lifecycle", "projects.#"), strings.Join([]string{
		"local local true 1",
		"confused online ESUPERVISORCONFIG false 0",
		"dead offline ESSHUNAVAILABLE false 0",
		"good online true 1",
		"locked unauthorized ESSHAUTH false 0",
		"off offline EMACHINEDISABLED false 0",
	}, "\n"))
	u.Equal("a fact about a dead machine", all.Field("machines.2.platform"), "null")
	if off.Connections() != logins {
		t.Fatal("a disabled machine was contacted")
	}

	one := u.Must("machine", "inspect", "good", "--json")
	u.Equal("the platform", one.Field("machine.platform"), runtime.GOOS)
	u.Equal("the Default", one.Field("machine.defaultProject"), "default")
	u.Equal("the project",
		rows(one, "machine.projects", "key", "product", "isDefault", "available", "runtime.class", "runtime.ownerSurface"),
		"default trader true true running cli-server")

	table := u.Must("status", "--all")
	u.Contains(table.Stdout, "\ngood      default  running       lite  off      unguarded  builtin", "\nlocked    -        unauthorized\n",
		"\noff       -        disabled\n")
	u.Contains(table.Stderr, "dead: ", "refused", "confused: ", "config.json")
	u.Equal("one machine",
		rows(u.Must("status", "--all", "--machine", "good", "--json"), "result.targets", "machine", "project", "status.class"),
		"good default running")
}

func TestUpAndDownOfTheWholeFleet(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	for _, key := range []string{"new", "old", "used"} {
		u.Must("--machine", "box", "create", "alice-project", "--name", key, "--home", box.Home+"/"+key, "--yes")
	}
	u.Must("up")
	u.Must("--machine", "box", "up", "--project", "old")
	u.Must("--machine", "box", "up", "--project", "used")
	u.Must("--machine", "box", "config", "set", "--project", "old", "retired", "true")

	unconfirmed := u.Run("down", "--all")
	u.Contains(unconfirmed.Stderr, "used     down (now running)", "Stop 2 projects?")
	u.Equal("the exit status", fmt.Sprint(unconfirmed.Status), "2")
	u.WantClass("running")

	logins := box.Connections()
	u.Must("down", "--all", "--yes")
	u.Equal("the logins", fmt.Sprint(box.Connections()-logins), "1")
	u.Equal("the starts", rows(u.Must("up", "--all", "--yes", "--json"), "result.targets", "machine", "project", "state",
		"note"), strings.Join([]string{
		"local default done started", "box default skipped never started here", "box new skipped never started here",
		"box old skipped retired", "box used done started",
	}, "\n"))

	// A machine that cannot be reached fails the command, and holds up no other.
	link.Close()
	u.Equal("the stops",
		rows(u.Fails(1, "EFLEET", words("down --all --yes")), "result.targets", "machine", "state", "error.code"),
		"local done\nbox failed ESSHUNAVAILABLE")
}

func TestARollingRestartStopsAtTheFirstFailure(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "--defaults", "command", "exec fakealice serve {port}")
	for _, key := range []string{"a", "b", "c", "idle"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
		if key != "idle" {
			u.Must("up", "--project", key, "--port", u.FreePort())
		}
	}
	u.Contains(u.Must("restart", "--all", "--yes", "--batch", "2", "--operation-id", "roll").Stdout, "c        restarted")
	changes := u.Must("history", "--json", "--limit", "3")
	u.Equal("the last to restart", changes.Field("result.changes.2.operationId"), "roll/local/c")
	for _, earlier := range []string{"0", "1"} {
		if finished, began := instant(t, changes.Field("result.changes."+earlier+".finishedAt")), instant(t,
			changes.Field("result.changes.2.acceptedAt")); began.Before(finished) {
			t.Fatalf("the second batch began before the first had finished: %s", changes.Stdout)
		}
	}

	untouched := u.Status("owner.pid", "--project", "c")
	u.Write(u.Home+"/b/fakealice-fail", "broken")
	failed := u.Fails(1, "EFLEET", words("restart --all --yes"), "1 done, 1 failed, 1 not attempted")
	u.Equal("the steps", rows(failed, "result.targets", "project", "state", "error.code"),
		"default skipped\na done\nb failed EEARLYEXIT\nc not-attempted\nidle skipped")
	u.Equal("the Guardian after the failure", u.Status("owner.pid", "--project", "c"), untouched)
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// heldRestart begins a restart on box that stays in its stop until release is called.
func (u user) heldRestart(box *sshd.Server, args ...string) (job *testuser.Job, release func()) {
	u.t.Helper()
	u.Must("project", "use", "box/default")
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	linger := box.Home + "/.openalice/fakealice-linger"
	u.Write(linger, "")
	job = u.Start(append([]string{"restart", "--json"}, args...)...)
	u.AwaitClass("stopping")
	return job, func() { u.Remove(linger) }
}

func TestAChangeWhoseLinkIsCutHappensOnce(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	restart, release := u.heldRestart(box)
	link.Cut()
	release()

	result := restart.Finish()
	u.Equal("the Guardian in "+result.Stderr, result.Field("result.runtime.status.owner.pid"), u.Status("owner.pid"))
	u.Contains(result.Field("warnings"), "the link to box was lost")
	u.Equal("the history", rows(u.Must("history", "--json"), "result.changes", "action", "state"), "up done\nrestart done")
}

func TestAChangeWhoseAgentIsKilledIsReportedAsUnknown(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	restart, release := u.heldRestart(box, "--operation-id", "once")
	for _, p := range u.Processes() {
		if args := p.Args(); len(args) == 3 && args[2] == "agent" {
			u.Signal(p, syscall.SIGKILL)
		}
	}
	u.Equal("the code", restart.Finish().Field("error.code"), "EOUTCOMEUNKNOWN")
	release()
	u.Fails(1, "EOUTCOMEUNKNOWN", words("restart --operation-id once"), "not repeated")
	u.Equal("the state", u.Must("history", "--operation-id", "once", "--json").Field("result.changes.0.state"), "unknown")
}

func TestAlicectlServesAsItsOwnAgent(t *testing.T) {
	u := newUser(t)
	u.Machine(sshd.Options{})
	alone := u.Dir + "/bin/alicectl"
	u.Write(alone, "")
	if copied := u.StartCommand(u.Command("sh", "-c", `cp "$0" "$1" && chmod 700 "$1"`, programs.Path("alicectl"), alone)).Finish(); copied.Status != 0 {
		t.Fatal(copied)
	}
	agent := u.Must("machine", "add", "box", "--label", "box", "--yes", "--json").Field("result.route.agentPath")
	if u.Read(agent) != u.Read(alone) {
		t.Fatalf("%s is not a copy of alicectl", agent)
	}
	u.Contains(u.Must("--machine", "box", "up").Stdout, "Provider: builtin")
}

func TestOldAgentsArePrunedButNotOneInUse(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{})
	agents := box.Home + "/.local/share/alicectl/agents/"
	for _, name := range []string{"alice-agent-02", "alice-agent-03", "alice-agent-04", ".upload-x", "notes.txt"} {
		u.Write(agents+name, "")
	}
	// The oldest runs a Guardian.
	setUp := u.Command("sh", "-ec", `cp "$0" alice-agent-01; HOME=$1 ./alice-agent-01 up
		touch -t 202001010000 alice-agent-01 .upload-x notes.txt; for n in 2 3 4; do touch -t 20200${n}010000 alice-agent-0$n; done`, programs.Path("alicectl"), box.Home)
	setUp.Dir = agents
	if result := u.StartCommand(setUp).Finish(); result.Status != 0 {
		t.Fatal(result)
	}
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Until("the unused agent is pruned", func() bool { return !exists(agents+"alice-agent-02") && !exists(agents+".upload-x") })
	for _, kept := range []string{"alice-agent-01", "alice-agent-03", "alice-agent-04", "notes.txt"} {
		if !exists(agents + kept) {
			t.Errorf("%s was pruned", kept)
		}
	}
}

func TestTwentyWritersOfTheConfigurationLoseNothing(t *testing.T) {
	u := newUser(t)
	var jobs []*testuser.Job
	for i := range 20 {
		key := fmt.Sprintf("p%d", i)
		jobs = append(jobs, u.Start("create", "alice-project", "--name", key, "--home", key, "--yes"))
	}
	for _, job := range jobs {
		if result := job.Finish(); result.Status != 0 {
			t.Fatal(result)
		}
	}
	u.Equal("the number of projects", u.Must("project", "list", "--json").Field("projects.#"), "21")
	u.Equal("the number of changes", u.Must("history", "--json", "--limit", "99").Field("result.changes.#"), "20")
}

func TestAChangeWhoseMachineCannotBeAskedAgainSaysSoAndStillFinishes(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	restart, release := u.heldRestart(box, "--operation-id", "once")
	keys := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	link.Cut()
	lost := restart.Finish()
	u.Equal("the code", lost.Field("error.code"), "EOUTCOMEUNKNOWN")
	u.Equal("what to try", lost.Field("error.nextActions.0"), "alicectl --machine box history --operation-id once")

	release()
	u.Write(box.AuthorizedKeysFile, keys)
	u.AwaitClass("running")
	u.Equal("the Guardian", u.Must("restart", "--operation-id", "once", "--json").Field("result.runtime.status.owner.pid"),
		u.Status("owner.pid"))
}
