package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

const (
	roleFile = "/.alicectl-role.json"
	modeFile = "/data/config/trading.json"
)

// installOn gives every project of the machines an OpenAlice to run.
func (u user) installOn(machines ...string) {
	u.t.Helper()
	app := u.Checkout("app")
	for _, machine := range machines {
		u.Must("--machine", machine, "config", "set", "--defaults", "appDir", app)
		u.Must("--machine", machine, "config", "set", "--defaults", "node", u.Dir+"/bin/node")
	}
}

// on is a command line for the project MACHINE/KEY.
func on(target, line string) []string {
	machine, key, _ := strings.Cut(target, "/")
	return append(words(line), "--machine", machine, "--project", key)
}

func (u user) start(target string) testuser.Result {
	u.t.Helper()
	return u.Must(on(target, "up --port "+u.FreePort())...)
}

// wantRole checks a project's class, role and mode.
func (u user) wantRole(target, want string) {
	u.t.Helper()
	status := u.Run(on(target, "status --json")...)
	got := status.Field("result.status.class") + " " + status.Field("result.status.trading.role.name") + " " +
		status.Field("result.status.trading.mode")
	u.Equal(target, got, want)
}

func (u user) savedMode(home string) string { return testuser.Field(u.Read(home+modeFile), "mode") }

// restoreAs backs a project up, and restores it as MACHINE/KEY in ~/KEY.
func (u user) restoreAs(source, target string) {
	u.t.Helper()
	machine, key, _ := strings.Cut(target, "/")
	u.Must(on(source, "project backup --stop-source --no-encrypt --output "+key+".tar.zst")...)
	u.Must("project", "restore", key+".tar.zst", "--to-machine", machine, "--to-project", key, "--to-home", "~/"+key)
}

func (u user) writeLedger(home string, commits int) {
	var list []string
	for i := range commits {
		list = append(list, fmt.Sprintf(`{"hash":"h%d","timestamp":"2026-01-02T03:04:%02dZ"}`, i, i))
	}
	u.Write(home+"/data/trading/sim/commit.json", `{"commits":[`+strings.Join(list, ",")+`]}`)
}

func (u user) schedule(home string) {
	dir := home + "/workspaces/workspaces/w1"
	u.Write(home+"/workspaces/workspaces.json", fmt.Sprintf(`{"version":1,"workspaces":[{"id":"w1","tag":"desk","dir":%q}]}`, dir))
	u.Write(dir+"/.alice/issues/scan.md", "---\ntitle: Scan\nwhen: {kind: every, every: 1h}\n---\nScan the market\n")
}

func TestEveryLimitOfASourceBindsItsCopies(t *testing.T) {
	need.Time(t)
	for name, c := range map[string]struct {
		limit func(u user)
		mode  string
	}{
		"a setting":          {func(u user) { u.Must(words("config set env.OPENALICE_TRADING_MODE readonly")...) }, "readonly"},
		"a shell's variable": {func(u user) { u.Env = u.Env.With("OPENALICE_UTA_DISABLED", "1") }, "lite"},
		"OpenAlice's file":   {func(u user) { u.Write(u.DefaultHome(modeFile), `{"mode":"readonly"}`) }, "readonly"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.installOn("local")
			u.giveAccount(u.DefaultHome(""))
			shell := u.Env
			u.Env = u.Env.With("TZ", "Asia/Tokyo")
			c.limit(u)
			u.start("local/default")
			u.Env = shell
			u.restoreAs("local/default", "local/restored")
			u.Must("down")
			u.Contains(u.Must(transferTo("local", "~/lab", "--yes")...).Stdout, "mode "+c.mode, "time zone Asia/Tokyo")

			u.Must(words("config set --defaults env.OPENALICE_TRADING_MODE pro")...)
			u.start("local/lab")
			u.wantRole("local/lab", "running active "+c.mode)
			u.Must(words("project promote restored --yes")...)
			u.wantRole("local/lab", "absent retired lite")
			u.start("local/restored")
			u.wantRole("local/restored", "running active "+c.mode)
			u.Equal("OpenAlice's own mode", u.savedMode(u.Home+"/restored"), c.mode)
			u.Equal("TZ", u.Process("owner.pid", "--project", "restored").Environ().Get("TZ"), "Asia/Tokyo")
		})
	}
}

func TestARetirementStaysWithItsHome(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.installOn("local", "box")
	home := u.Home + "/old"
	u.startTradingIn("local", u.Home, "old")
	u.Must(on("local/old", "mode readonly")...)
	u.Must(words("project transfer --yes --stop-source --from old --to-machine box --to-project lab --to-home ~/lab")...)
	u.Equal("the modes", u.savedMode(home)+" "+u.savedMode(box.Home+"/lab"), "lite readonly")
	u.Contains(u.Must(on("local/old", "status")...).Stdout, "Role: retired; its accounts went to box/lab at ")
	u.Fails(1, "ERETIRED", on("local/old", "mode pro --yes"))
	u.Fails(1, "ERETIRED", words("project promote old --yes"), "not a standby")
	u.restoreAs("local/old", "local/copy")
	u.Equal("the mode of a retired home's copy", u.Status("trading.role.recordedMode", "--project", "copy"), "readonly")

	u.Must(words("project remove old --yes")...)
	u.Fails(1, "ERETIRED", words("up --home "+home), "box/lab", "--home "+home+" config unset retired")
	config := u.Home + testuser.ConfigDir + "/config.json"
	good := u.Read(config)
	u.Write(config, "{")
	u.Remove(u.Home + testuser.ConfigDir + "/alicectl/launches") // so that only the home knows
	u.Fails(1, "ERETIRED", words("up --home "+home))
	u.Write(config, good)
	u.Must(words("create alice-project --yes --name again --home " + home)...)
	u.Fails(1, "ERETIRED", words("up --project again"))
	u.Contains(u.Must(words("config show --json --project again")...).Stdout, `"key":"retired","value":"true"`)
	u.Contains(u.Must(words("status --all")...).Stdout, "retired")

	u.Contains(u.Must(words("config unset retired --project again")...).Stderr, "went to box/lab")
	u.start("local/again")
	u.wantRole("local/again", "running active readonly")
	if exists(home + roleFile) {
		t.Fatal("an active home keeps a role")
	}
}

func TestTheRetiredSettingStopsARunningProject(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.Write(u.DefaultHome("fakealice-staged"), "")
	u.Contains(u.Must(words("config set retired true")...).Stderr, "has been stopped", "dropping 1 order", positionsNotice)
	u.wantRole("local/default", "absent retired lite")
	u.Equal("OpenAlice's own mode", u.savedMode(u.DefaultHome("")), "lite")

	// The setting is its project's, and marks no other home.
	other := u.Home + "/other"
	u.giveAccount(other)
	u.Fails(1, "ERETIRED", words("up --project default --home "+other))
	if exists(other+roleFile) || exists(other+modeFile) {
		t.Fatal("another home was retired")
	}

	u.Must(words("config set retired false")...)
	u.Must("up")
	u.wantRole("local/default", "running active pro")

	// The setting alone, as an editor writes it.
	u.Write(u.Home+testuser.ConfigDir+"/config.json", `{"schemaVersion":2,"projects":{"default":{"alicectl":{"retired":true}}}}`)
	all := u.Run("status", "--all")
	u.Contains(fmt.Sprint(all.Status, all.Stderr), "1", "runs in pro, although its role is retired")
	u.Must(words("mode readonly --all")...)
	u.wantRole("local/default", "running retired lite")
	u.Contains(u.Read(u.DefaultHome(roleFile)), `"name": "retired"`)
}

func TestADamagedRoleKeepsAHomeFromStarting(t *testing.T) {
	u := newUser(t)
	u.installOn("local")
	u.giveAccount(u.DefaultHome(""))
	u.Write(u.DefaultHome(roleFile), `{"name":"standby"`)
	u.Fails(1, "EPROJECTCONFIG", words("up"), "says whether this home may trade")
	u.Fails(1, "ETRANSFERBLOCKED", transferTo("local", "~/lab", "--yes"), "EPROJECTCONFIG")
	u.Contains(u.Run("doctor").Stdout, "[FAIL] trading.role")
	u.restoreAs("local/default", "local/copy")
	u.Equal("the copy's mode", u.Status("trading.role.recordedMode", "--project", "copy"), "lite")
}

func TestAStandbyStartsWithoutItsBrokerAndIsPromoted(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.installOn("local", "box")
	u.giveAccount(u.DefaultHome(""))
	u.writeLedger(u.DefaultHome(""), 1)
	u.schedule(u.DefaultHome(""))
	u.start("local/default")
	u.restoreAs("local/default", "box/lab")

	u.Must(on("box/lab", "config set env.OPENALICE_TRADING_MODE pro")...)
	u.Contains(u.start("box/lab").Stderr, "a standby of local/default", "desk/scan (every 1h)")
	u.wantRole("box/lab", "running standby lite")
	u.Equal("OpenAlice's own mode", u.savedMode(box.Home+"/lab"), "lite")
	for _, view := range [][]string{
		on("box/lab", "status"), on("box/lab", "mode"), on("box/lab", "restart"), words("status --all"), words("mode --all"),
		words("project list --machine box"), words("machine inspect box"),
	} {
		u.Contains(u.Must(view...).Stdout, "standby")
	}
	u.Start(on("box/lab", "watch")...).Await("standby")
	u.Lacks(u.Must(on("box/lab", "status")...).Stdout, "ending")
	u.Fails(1, "ESTANDBY", on("box/lab", "mode pro --yes"), "project promote")
	u.Fails(1, "ESTANDBY", on("box/lab", "mode readonly"))

	u.Fails(2, "EUSAGE", words("project promote box/lab"), "needs confirmation")
	u.Write(u.DefaultHome("fakealice-staged"), "")
	u.Fails(1, "ENOTIDLE", words("project promote box/lab --yes --idle-wait 1"))
	u.wantRole("local/default", "running active pro")
	promoted := u.Must(words("project promote box/lab --yes --interrupt")...)
	u.Contains(promoted.Stdout, "Retired local/default.", "Promoted box/lab.", "Trading: ready")
	u.Contains(promoted.Stderr, "local/default: dropping 1 order", "desk/scan", "project use box/lab")
	u.wantRole("local/default", "absent retired lite")
	u.wantRole("box/lab", "running active pro")
	u.Fails(1, "ERETIRED", words("up"), "went to box/lab")
	u.Contains(u.Must(words("project promote box/lab")...).Stdout, "the active copy already")
	u.Must(on("box/lab", "restart")...)
	u.wantRole("box/lab", "running active pro")
	u.Contains(u.Must(words("history --all")...).Stdout, "project promote box/lab", "promoted")
}

func TestAPromotionThatWouldLoseRecordsPrintsATransfer(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.installOn("local", "box")
	u.giveAccount(u.DefaultHome(""))
	u.writeLedger(u.DefaultHome(""), 1)
	u.Must(transferTo("box", "~/lab", "--yes", "--keep-source")...)
	u.wantRole("box/lab", "absent standby lite")
	u.start("local/default")
	guardian, promote := u.Status("owner.pid"), words("project promote box/lab --yes --original-is-off")

	markers := u.DefaultHome("workspaces/state/schedule-markers.json")
	u.Write(markers, fmt.Sprintf(`{"version":1,"markers":{"w1 scan":%d}}`, time.Now().UnixMilli()))
	u.Fails(1, "EORIGINALNEWER", promote, "newer schedule markers")
	u.Remove(markers)
	u.writeLedger(u.DefaultHome(""), 2)
	refused := u.Fails(1, "EORIGINALNEWER", promote, "newer trade ledger for account sim")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)

	u.Must(append(words(refused.Field("error.nextActions.0"))[1:], "--yes")...)
	u.wantRole("box/lab-new", "absent active pro")
	u.Contains(u.Read(box.Home+"/lab-new/data/trading/sim/commit.json"), "h1")
	u.Fails(1, "EORIGINALNEWER", promote, "box/lab-new is ahead")
}

func TestAPromotionThatFailsLeavesTheOriginalRunning(t *testing.T) {
	if !exists("/dev/full") {
		need.Missing(t, "/dev/full")
	}
	u := newUser(t)
	u.AddMachine("box")
	u.installOn("local", "box")
	u.giveAccount(u.DefaultHome(""))
	u.writeLedger(u.DefaultHome(""), 1)
	u.Must(transferTo("box", "~/lab", "--yes", "--keep-source")...)
	u.start("local/default")
	guardian, promote := u.Status("owner.pid"), words("project promote box/lab --yes --interrupt")

	u.Link("/dev/full", u.DefaultHome("state/alicectl.trial"))
	u.Fails(1, "ENOSPC", promote, "was not stopped")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)

	// A last order is filled as it stops.
	u.Write(u.DefaultHome("fakealice-linger"), "")
	job := u.Start(append(promote, "--json")...)
	u.AwaitClass("stopping")
	u.writeLedger(u.DefaultHome(""), 2)
	u.Remove(u.DefaultHome("fakealice-linger"))
	u.Contains(job.Finish().Stderr, "EORIGINALNEWER")
	u.wantRole("local/default", "running active pro")
}

func TestAnUnfinishedRetirementIsAFailureOnceItsMachineAnswers(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.installOn("local", "box")
	u.schedule(box.Home + "/live")
	u.giveAccount(box.Home + "/live")
	u.Must(words("--machine box create alice-project --yes --name live --home ~/live")...)
	u.start("box/live")
	u.restoreAs("box/live", "local/spare")
	reachable := u.Read(u.SSHConfig)
	link.Close()

	refused := u.Fails(1, "EORIGINALUNREACHED", words("project promote spare --yes"), "--original-is-off", "revoke the broker keys")
	u.Contains(refused.Field("warnings"), " old: it was taken from box/live", "desk/scan")
	u.wantRole("local/spare", "absent standby lite")
	promoted := u.Must(words("project promote spare --yes --original-is-off")...)
	u.Contains(promoted.Stderr, "revoke the broker keys", "desk/scan")
	u.start("local/spare")
	u.wantRole("local/spare", "running active pro")
	u.Contains(u.Run(on("local/spare", "doctor")...).Stdout, "[WARN] trading.original")
	u.Fails(1, "EORIGINALUNREACHED", words("project promote spare --yes"), "when that machine answers")

	u.Write(u.SSHConfig, strings.ReplaceAll(reachable, fmt.Sprintln("Port", link.Port), fmt.Sprintln("Port", box.Port)))
	for _, view := range [][]string{words("status --all"), words("doctor --all"), on("local/spare", "doctor")} {
		shown := u.Run(view...)
		if shown.Status != 1 {
			t.Fatalf("%q has no failure: %+v", view, shown)
		}
		u.Contains(shown.Stdout+shown.Stderr, "answers again, and which is not retired", "alicectl project promote local/spare")
	}
	u.Must(on("box/live", "down")...)
	stopped := u.Run("status", "--all")
	u.Contains(stopped.Stdout+stopped.Stderr, "at risk", "ENOTRETIRED")

	guardian := u.Status("owner.pid", "--project", "spare")
	u.Contains(u.Must(words("project promote local/spare --yes")...).Stdout, "Retired box/live.")
	u.wantRole("box/live", "absent retired lite")
	u.Equal("the Guardian", u.Status("owner.pid", "--project", "spare"), guardian)
	u.Lacks(u.Must("status", "--all").Stdout+u.Must(on("local/spare", "status")...).Stdout, "could not be retired")
}

func TestAnOriginalThatAFailedPromotionCannotStartIsLeftToItsSupervisor(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	u.installOn("local", "box")
	u.giveAccount(u.DefaultHome(""))
	u.writeLedger(u.DefaultHome(""), 1)
	u.Must(transferTo("box", "~/lab", "--yes", "--keep-source")...)
	u.Must("config", "set", "port", u.FreePort())
	u.Supervise()
	port := u.Home + testuser.ConfigDir + "/alicectl/services/" + u.Status("aliceProject.id") + "/port"

	// As it stops, a last order is filled, and the service's records can no longer be written, as on a full disk.
	u.Write(u.DefaultHome("fakealice-linger"), "")
	job := u.Start(words("project promote box/lab --yes --interrupt --json")...)
	u.AwaitClass("stopping")
	u.writeLedger(u.DefaultHome(""), 2)
	u.Remove(port)
	u.Write(port+"/in-the-way", "")
	u.Remove(u.DefaultHome("fakealice-linger"))
	u.Contains(job.Finish().Stderr, "has not been started again")
	u.AwaitClass("running")
}

func TestAProjectMovesBackIntoAHomeThatItLeftTwoPromotionsAgo(t *testing.T) {
	u := newUser(t)
	u.giveAccount(u.DefaultHome(""))
	u.installOn("local")
	u.restoreAs("local/default", "local/second")
	u.Must(words("project promote local/second --yes")...)
	u.restoreAs("local/second", "local/third")
	u.Must(words("project promote local/third --yes")...)
	u.Must(words("project transfer --yes --from local/third --to-project local/default --to-home ~/.openalice")...)
	u.Equal("the role", u.Status("trading.role.name", "--project", "default"), "active")
	u.Equal("the role of the source", u.Status("trading.role.name", "--project", "third"), "retired")
}

func TestAPromotedProjectForgetsAnOriginalWhoseMachineIsRemoved(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	u.Trader(1)
	u.Must(transferTo("box", "~/lab", "--yes")...)
	u.restoreAs("box/lab", "local/spare")
	u.Must(words("machine disable box --yes")...)
	promote := words("project promote spare --yes --original-is-off --json")
	u.Equal("the original", u.Must(promote...).Field("result.unretired.0.machine"), "box")
	u.Equal("the original", u.Must(promote...).Field("result.unretired.0.machine"), "box")
	u.Must(words("machine remove box --yes")...)
	u.Equal("the originals", u.Must(promote...).Field("result.unretired"), "[]")
	if exists(u.Home + "/spare" + roleFile) {
		t.Fatal("the home still names its original")
	}
}

func TestAPromotedCopyGetsNoHigherModeThanItsOriginalHas(t *testing.T) {
	for name, c := range map[string]struct {
		lower func(u user)
		want  string
	}{
		"braked": {func(u user) { u.Must(words("mode readonly --all")...) }, "readonly"},
		"lowered, and retired by hand": {func(u user) {
			u.Must("mode", "lite")
			u.Must(words("config set retired true")...)
		}, "lite"},
		"held down by a setting": {func(u user) { u.Must(words("config set env.OPENALICE_TRADING_MODE readonly")...) }, "readonly"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.Trader(1)
			u.restoreAs("local/default", "local/spare")
			c.lower(u)
			promoted := u.Must(words("project promote spare --yes")...)
			u.Contains(promoted.Stderr, "its mode will be "+c.want, "local/default has been set to "+c.want, "--project spare mode pro")
			u.Must(on("local/spare", "config set env.OPENALICE_TRADING_MODE pro")...)
			u.wantRole("local/spare", "absent active "+c.want)
		})
	}
}

func TestAModeThatIsLoweredInTheWebUIWhileAPromotionWaitsIsKept(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.restoreAs("local/default", "local/spare")
	u.Write(u.DefaultHome("fakealice-staged"), "")
	promotion := u.Start(words("project promote spare --yes --json --idle-wait 60")...)
	u.Until("the promotion waits", func() bool { return strings.Contains(u.Must("history").Stdout, "project promote") })
	u.Write(u.DefaultHome("")+modeFile, `{"mode":"readonly"}`)
	u.Remove(u.DefaultHome("fakealice-staged"))
	promotion.Finish()
	u.wantRole("local/spare", "absent active readonly")
}

func TestAnOriginalOutOfReachCountsAsItWasLastSeen(t *testing.T) {
	need.Time(t)
	lowerThere := func(u user, home string) { u.Write(home+modeFile, `{"mode":"readonly"}`) }
	for name, c := range map[string]struct {
		change func(u user, home string)
		want   string
	}{
		"braked": {func(u user, _ string) { u.Must(words("mode readonly --all")...) }, "readonly"},
		"lowered there, and read with the fleet": {func(u user, home string) {
			lowerThere(u, home)
			u.Must("status", "--all")
		}, "readonly"},
		"lowered there, and read alone": {func(u user, home string) {
			lowerThere(u, home)
			u.Must("status", "box/lab")
		}, "readonly"},
		"braked, and raised again": {func(u user, _ string) {
			u.Must(words("mode readonly --all")...)
			u.Must(on("box/lab", "mode pro --yes")...)
		}, "pro"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			box, _ := u.AddMachine("box")
			u.Trader(1)
			u.Must(transferTo("box", "~/lab", "--yes")...)
			u.restoreAs("box/lab", "local/spare")
			c.change(u, box.Home+"/lab")
			u.Must(words("machine remove box --yes")...)
			u.Contains(u.Must(words("project promote spare --yes --original-is-off")...).Stderr, "its mode will be "+c.want)
			u.wantRole("local/spare", "absent active "+c.want)
		})
	}
}

func TestTheBrakeCancelsAPromotionThatWaits(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.restoreAs("local/default", "local/spare")
	u.Write(u.DefaultHome("fakealice-staged"), "")
	promotion := u.Start(words("project promote spare --yes --json --idle-wait 60")...)
	u.Until("the promotion waits", func() bool { return strings.Contains(u.Must("history").Stdout, "project promote") })
	u.Must(words("mode readonly --all")...)
	u.Remove(u.DefaultHome("fakealice-staged"))
	u.Equal("the promotion", promotion.Finish().Field("error.code"), "ECANCELLED")
	u.wantRole("local/default", "running active readonly")
	u.wantRole("local/spare", "absent standby lite")
}

func TestAModeThatIsLoweredDuringATransferTravels(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.Trader(1)
	command := transferTo("local", "~/lab", "--yes", "--json")
	// The plan runs git once. The second run is made with the source held, after its mode has been read.
	u.Write(u.DefaultHome("data/notes/.git/config"), "")
	u.Write(u.Dir+"/bin/git", `#!/bin/sh
cd "$HOME" || exit
mkdir planned 2>/dev/null && exit
touch copying
for i in $(seq 1200); do [ -e proceed ] || sleep 0.05; done
`)
	transfer := u.Start(command...)
	u.Until("the transfer is under way", func() bool { return exists(u.Home + "/copying") })
	u.Must(words("mode readonly --all")...)
	u.Write(u.Home+"/proceed", "")
	u.Equal("the transfer", transfer.Finish().Field("error.code"), "ESOURCECHANGED")
	u.Must(command...)
	u.wantRole("local/lab", "absent active readonly")
}

func TestACopyHasNoneOfItsSourcesCrashes(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.Signal(u.Process("componentDetail.alice.pid"), syscall.SIGKILL)
	u.AwaitClass("absent")
	u.restoreAs("local/default", "local/copy")
	u.Contains(u.Must("history").Stdout, "crashed")
	u.Lacks(u.Must(on("local/copy", "status")...).Stdout+u.Must(on("local/copy", "history")...).Stdout, "rashed")
}

func TestAPromotionThatFailsHalfwaySaysWhatItHasRetired(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.restoreAs("local/default", "local/spare")
	u.startTradingIn("local", u.Home, "rival")
	u.Write(u.Home+"/rival/fakealice-staged", "")
	failed := u.Fails(1, "ENOTIDLE", words("project promote spare --yes --idle-wait 0"), "local/rival could not be retired")
	u.Contains(failed.Stderr, "local/default is retired")
	u.wantRole("local/default", "absent retired lite")
	u.Must(words("project promote spare --yes --interrupt")...)
	u.wantRole("local/spare", "absent active pro")
}

func TestOfTwoStandbysOnlyOneEverTrades(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.installOn("local")
	u.restoreAs("local/default", "local/one")
	u.restoreAs("local/one", "local/two")
	u.Contains(u.Must(on("local/two", "status")...).Stdout, "copied from local/default")
	racers := []*testuser.Job{u.Start(words("project promote one --yes")...), u.Start(words("project promote two --yes")...)}
	for _, racer := range racers {
		racer.Finish()
	}
	roles := rows(u.Run("status", "--all", "--json"), "result.targets", "status.trading.role.name")
	if strings.Count(roles, "active") != 1 || !strings.HasPrefix(roles, "retired") {
		t.Fatalf("the roles are %q", roles)
	}
}

func TestAStandbyUnderAServiceIsPromoted(t *testing.T) {
	u := newServiceUser(t)
	u.Trader(1)
	u.exits(0, "project backup --no-encrypt --output a.tar.zst")
	u.exits(0, "project restore a.tar.zst --to-project spare --to-home ~/spare")
	u.exits(0, "project use spare")
	u.install("--port " + u.FreePort())
	mode := func() string {
		return u.processAt(u.exits(0, "status --json"), guardianPID).Environ().Get("OPENALICE_TRADING_MODE")
	}
	u.Equal("the standby's mode", mode(), "lite")
	u.exits(0, "project promote --yes", "Promoted local/spare")
	u.Equal("the mode after the promotion", mode(), "")
	u.exits(0, "restart")
	u.Equal("the mode after a restart", mode(), "")
}
