package e2e

import (
	"syscall"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

func TestAMoveStartsTheProjectThereAndMayComeBack(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.startTrading()
	u.Must("project", "use", "default")
	u.Must("config", "set", "env.DESK", testuser.BrokerSecret)
	u.Write(u.DefaultHome("cli-versions/old/program"), "OpenAlice's own")
	u.Write(u.DefaultHome("bin/alice"), "a launcher")
	u.Write(u.DefaultHome("bin/report"), "the user's own")
	u.Write(u.DefaultHome("data/notes/.git/hooks/pre-commit"), "#!/bin/sh\n")
	there, guardian := transferTo("box", "~/lab", "--yes", "--stop-source", "--start"), u.Status("owner.pid")
	u.Fails(1, "ETRANSFERBLOCKED", there, "EDESTSTART", "not installed")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)

	u.installOn("box")
	plan := u.Must(append(there, "--plan", "--list")...).Stdout
	u.Contains(plan, "switched ON", "env.DESK", "data/notes/.git/hooks/pre-commit", "Stays (machine-local): bin/alice", "cli-versions", "stay: appDir")
	u.Lacks(plan, testuser.BrokerSecret)
	u.Contains(u.Must(there...).Stdout, "running there", "now the Default")
	u.wantRole("local/default", "absent retired lite")
	u.wantRole("box/lab", "running active pro")
	u.Equal("the Default's variable", u.Process("owner.pid").Environ().Get("DESK"), testuser.BrokerSecret)

	u.Write(box.Home+"/lab/data/later", "written there")
	back := words("project transfer --yes --json --stop-source --start --from box/lab --to-machine local --to-project default --to-home ~/.openalice")
	done := u.Must(back...)
	u.wantRole("box/lab", "absent retired lite")
	u.wantRole("local/default", "running active pro")
	u.Equal("what came back", u.Read(u.DefaultHome("data/later")), "written there")
	u.Equal("the installation", u.Read(u.DefaultHome("cli-versions/old/program")), "OpenAlice's own")
	u.Equal("what bin held", u.Read(u.DefaultHome("bin/alice"))+", "+u.Read(u.DefaultHome("bin.alicectl-off/report")), "a launcher, the user's own")
	u.Contains(done.Field("switchedOff"), "pre-commit", "env.DESK")
	u.Fails(1, "ERETIRED", words("up --home "+done.Field("keptAside")))
	u.Equal("the receipt of a repeat", u.Must(back...).Field("receipt"), done.Field("receipt"))

	u.Contains(u.Must(there...).Stdout, "Retired home kept in")
	u.wantRole("local/default", "absent retired lite")
	u.wantRole("box/lab", "running active pro")
}

func TestBrokerPacksTravelOnlyFromATrustedSource(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	const pack = "runtime/broker-packs/alpaca"
	u.Write(u.DefaultHome("data/note"), "hello")
	u.Write(u.DefaultHome("data/config/accounts.json"), `[{"id":"a","label":"Stocks","presetId":"alpaca"}]`)
	u.Write(u.DefaultHome(pack+"/active.json"), `{"release":"r"}`)
	u.Write(u.DefaultHome(pack+"/releases/r/broker-pack.json"), `{"version":"0.94.0","entry":"package.json"}`)
	u.Write(u.DefaultHome(pack+"/releases/r/package.json"), `{}`)
	there := u.Must(transferTo("box", "~/lab", "--yes")...).Stdout
	u.Contains(there, "1 Broker Pack will arrive", pack)
	u.Lacks(there, "NOT trade")
	u.Equal("the pack there", u.Read(box.Home+"/lab/"+pack+"/releases/r/package.json"), "{}")

	on := words("project transfer --yes --from box/lab --to-machine local --to-project next --to-home ~/next")
	u.Contains(u.Must(append(on, "--plan")...).Stdout, "1 Broker Pack will stay behind", "WARNING: Stocks will NOT trade", "give --trust-source, or")
	u.Equal("the missing packs", u.Must(append(on, "--trust-source", "--json")...).Field("plan.missingPacks.#"), "0")
	u.Equal("the pack here", u.Read(u.Home+"/next/"+pack+"/releases/r/package.json"), "{}")
}

func TestAMoveTakesTheServiceAlong(t *testing.T) {
	u := newUser(t)
	u.installOn("local")
	u.giveAccount(u.DefaultHome(""))
	u.Supervise("--port", u.FreePort())
	u.Contains(u.Must(transferTo("local", "~/lab", "--yes", "--stop-source", "--start")...).Stdout, "running there, under a service")
	u.Supervisor("--project", "lab")
	u.wantRole("local/default", "absent retired lite")
	u.wantRole("local/lab", "running active pro")
}

// stalledMove moves box/old to this machine, and returns when its source is stopped and the destination is about to be ready.
// The destination runs git on what a remote source sends, and this git waits while the source does not run.
func (u user) stalledMove(boxHome string) (job *testuser.Job, command []string) {
	u.Remove(u.Home + "/stalled")
	u.Remove(u.Home + "/proceed")
	u.Write(u.Dir+"/bin/git", `#!/bin/sh
case "$*" in *.alicectl-staging-*) ;; *) exit 0 ;; esac
ls `+boxHome+`/.config/openalice/alicectl/holds/* >/dev/null 2>&1 || exit 0
cd `+u.Home+` && touch stalled
for i in $(seq 1200); do [ -e proceed ] || sleep 0.05; done
`)
	command = words("project transfer --yes --stop-source --start --from box/old --to-machine local --to-project lab --to-home ~/lab")
	job = u.Start(append(command, "--json")...)
	u.Until("the move is stalled", func() bool { return exists(u.Home + "/stalled") })
	return job, command
}

func TestASourceComesBackUnlessItIsRetired(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.installOn("local")
	old := u.startTradingIn("box", box.Home, "old")
	u.Write(box.Home+"/old/data/notes/.git/config", "")
	wantBack := func(job *testuser.Job) {
		t.Helper()
		u.Write(u.Home+"/proceed", "")
		if job.Finish().Status == 0 || exists(u.Home+"/lab") {
			t.Fatalf("the move went ahead: %+v", job.SoFar())
		}
		u.AwaitClass("running", old...)
		u.wantRole("box/old", "running active pro")
	}

	job, _ := u.stalledMove(box.Home)
	u.check(job.Process.Signal(syscall.SIGKILL)) // the origin, and with it the link
	wantBack(job)

	job, _ = u.stalledMove(box.Home)
	u.Signal(u.Process("owner.pid", old...), syscall.SIGKILL) // the agent that holds the home
	wantBack(job)

	// The destination takes its registry's lock only to publish, which is after the retirement.
	job, command := u.stalledMove(box.Home)
	lock := u.Home + "/.config/openalice/.config-write.lock"
	u.Write(lock+"/in the way", "")
	u.Write(u.Home+"/proceed", "")
	failed := job.Finish()
	u.Remove(lock)
	u.Contains(failed.Field("error.message"), "retired already")
	u.wantRole("box/old", "absent retired lite")
	u.Must(append(words(failed.Field("error.nextActions.0"))[1:], "--yes")...)
	u.wantRole("local/lab", "running active pro")
	u.Contains(u.Must(command...).Stdout, "nothing more was sent")
}
