package e2e

import (
	"fmt"
	"strings"
	"testing"

	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

func TestAServerWithTwoNamesIsOneMachine(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("a")
	u.AddHost(box.HostBlock("b"))
	u.Contains(u.Must("machine", "add", "b", "--label", "b", "--yes").Stderr, "b is the same machine and account as a")
	u.Must("--machine", "a", "up", "--port", u.FreePort())

	restarts := u.Must("restart", "--all", "--yes", "--json")
	u.Equal("the restarts", rows(restarts, "result.targets", "machine", "state", "note"),
		"local skipped not running (stopped)\na done restarted\nb skipped same machine as a")
	u.Equal("the history", rows(u.Must("history", "--all", "--json"), "result.changes", "machine", "action"), "a up\na restart")
	for _, line := range []string{"status --all", "logs --all", "doctor --all", "service doctor --all"} {
		u.Equal(line, rows(u.Run(append(words(line), "--json")...), "result.targets", "machine", "target.machine"), "local\na")
	}
	u.Equal("the aliases", rows(u.Must("status", "--all", "--json"), "result.aliases", "machine", "sameAs.machine"), "b a")
	u.Contains(u.Must("status", "--all").Stdout, "same as a")
	u.Equal("the inventory", rows(u.Must("machine", "inspect", "--json"), "machines", "key", "sameAs", "projects.#"), "local 1\na 1\nb a 1")

	// The name that still answers stands for the machine.
	link.Close()
	stops := u.Fails(1, "EFLEET", words("down --all --yes"))
	u.Equal("the stops", rows(stops, "result.targets", "machine", "state"), "local skipped\na failed\nb done")
}

func TestThisComputerOverSSHIsStillThisComputer(t *testing.T) {
	u := newUser(t)
	u.Machine(sshd.Options{Alias: "self", Home: u.Home})
	u.Equal("the machine that it is",
		u.Must("machine", "add", "self", "--label", "self", "--yes", "--json").Field("result.sameAs"), "local")
	u.Must("up", "--port", u.FreePort())
	u.Equal("the restarts", rows(u.Must("restart", "--all", "--yes", "--json"), "result.targets", "machine", "state"),
		"local done\nself skipped")
}

func TestTwoAccountsAreTwoMachinesAndAHomeThatTheyShareIsOne(t *testing.T) {
	u := newUser(t)
	u.Machine(sshd.Options{Alias: "other"})
	u.Lacks(u.Must("machine", "add", "other", "--label", "other", "--yes").Stderr, "same machine")
	u.Must("--machine", "other", "up", "--port", u.FreePort())
	for _, machine := range []string{"local", "other"} {
		u.Must("--machine", machine, "create", "alice-project", "--name", "lab", "--home", u.Dir+"/lab", "--yes")
		u.Must("--machine", machine, "up", "--project", "lab")
	}
	u.Contains(u.Must("status", "--all").Stdout, "same home as local/lab")
	u.Equal("the restarts", rows(u.Must("restart", "--all", "--yes", "--json"), "result.targets", "machine", "project", "state"),
		"local default skipped\nlocal lab done\nother default done\nother lab skipped")

	u.Must("down", "--project", "lab")
	u.Write(u.Dir+"/lab/data/config/ai-provider-manager.json",
		`{"credentials":{"k":{"vendor":"openai","authType":"api-key","apiKey":"secret"}}}`)
	u.Fails(2, "EUSAGE", words("project copy-ai-creds --from local/lab --to other/lab --yes"), "one home")
}

func TestATransferKnowsItsDestinationUnderAnyName(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("a")
	u.AddHost(box.HostBlock("b"))
	u.Must("machine", "add", "b", "--label", "b", "--yes")
	u.Must("create", "alice-project", "--name", "lab", "--home", u.Dir+"/lab", "--yes")
	transfer := func(from, to, key, home string) []string {
		return []string{"project", "transfer", "--from", from, "--to-machine", to, "--to-project", key, "--to-home", home, "--yes"}
	}
	inside := u.Run(transfer("lab", "a", "lab", u.Dir+"/lab/copy")...)
	u.Contains(inside.Stderr, "in the source's own home")
	u.Equal("the exit status", fmt.Sprint(inside.Status), "1")

	u.Must(transfer("lab", "a", "lab", box.Home+"/lab")...)
	u.Contains(u.Must(transfer("lab", "b", "lab", box.Home+"/lab")...).Stdout, "nothing more was sent")

	plan := u.Must(append(transfer("a/lab", "b", "copy", box.Home+"/copy"), "--plan", "--json")...)
	u.Contains(plan.Field("plan.notes"), "b is the same machine and account as a")
}

func TestWatchTellsOfAServerWithTwoNamesOnce(t *testing.T) {
	u := newUser(t)
	box, first := u.AddMachine("a")
	second := shape.Start(t, box.Address(), 0)
	u.AddHost(box.HostBlock("b", box.Via(second.Port)...))
	u.Must("machine", "add", "b", "--label", "b", "--yes")
	u.Must("--machine", "a", "up", "--port", u.FreePort())
	logins := box.Connections()
	watch := u.Start("watch", "--all", "--interval", "1")
	watch.Await("/default is running")
	u.Until("both names have been reached", func() bool { return box.Connections() >= logins+2 })

	u.Must("--machine", "a", "down")
	watch.Await("is stopped, trading off in lite (was")
	first.Close()
	u.Must("--machine", "b", "up", "--port", u.FreePort())
	u.Until("the start is told", func() bool { return strings.Count(watch.SoFar().Stdout, "/default is running") > 1 })
	told := watch.SoFar().Stdout
	u.Lacks(told, "offline")
	if strings.Contains(told, " a/default") && strings.Contains(told, " b/default") {
		t.Fatalf("the project is told of under both names:\n%s", told)
	}
}
