package e2e

import (
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

const positionsNotice = "positions and resting orders stay at the broker"

// giveAccount gives a home a broker account, which puts it in pro.
func (u user) giveAccount(home string) {
	u.Write(home+"/data/config/accounts.json", `[{"id":"sim","presetId":"mock"}]`)
}

// startTrading starts the default project in pro.
func (u user) startTrading() {
	u.t.Helper()
	u.giveAccount(u.DefaultHome(""))
	u.Must("config", "set", "appDir", u.Checkout("app"))
	u.Must("up", "--port", u.FreePort())
}

// startTradingIn makes a project with its home under dir, and starts it in pro. It returns the project's selectors.
func (u user) startTradingIn(machine, dir, key string) []string {
	u.t.Helper()
	u.Must("--machine", machine, "create", "alice-project", "--name", key, "--home", dir+"/"+key, "--yes")
	u.giveAccount(dir + "/" + key)
	selectors := []string{"--machine", machine, "--project", key}
	u.Must(append([]string{"config", "set", "appDir", u.Checkout("app-" + key)}, selectors...)...)
	u.Must(append([]string{"up", "--port", u.FreePort()}, selectors...)...)
	return selectors
}

func (u user) wantMode(mode string, selectors ...string) {
	u.t.Helper()
	u.Equal("the mode", u.Status("trading.mode", selectors...), mode)
}

func TestModeIsShownAndSet(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	guardian := u.Status("owner.pid")
	shown := u.Must("mode", "--json")
	u.Equal("the mode", shown.Field("result.mode")+" "+shown.Field("result.modeSource"), "pro auto")

	lowered := u.Must("mode", "readonly")
	u.Contains(lowered.Stdout, "Mode: readonly, confirmed (was pro)")
	u.Contains(lowered.Stderr, positionsNotice)
	u.Contains(u.Must("mode").Stdout, "Mode: readonly\nSet by: ", "trading.json")
	u.Contains(u.Must("mode", "--all").Stdout, "local    default  readonly")
	u.Equal("the fleet", rows(u.Must("mode", "--all", "--json"), "result.targets", "project", "mode", "modeSource"), "default readonly config")

	u.Fails(2, "EUSAGE", words("mode read-only"), "lite, readonly or pro")
	u.Fails(2, "EUSAGE", words("mode pro --all --yes"), "does not go with --all")
	u.Fails(2, "EUSAGE", words("mode pro"), "needs confirmation")
	u.wantMode("readonly")
	raised := u.Must("mode", "pro", "--yes", "--json")
	u.Equal("the change", raised.Field("result.previous")+" "+raised.Field("result.mode")+" "+raised.Field("result.outcome"),
		"readonly pro confirmed")
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)

	u.Contains(u.Must("down").Stderr, positionsNotice)
	u.Contains(u.Must("mode", "lite").Stdout, "lite, saved for its next start")
	u.Must("up")
	u.wantMode("lite")
	u.Contains(u.Must("history").Stdout, "mode readonly", "mode pro", "mode lite")
}

func TestAModeThatMissesItsProjectFails(t *testing.T) {
	u := newUser(t)
	lab := u.startTradingIn("local", u.Home, "lab")
	u.Fails(1, "ENOPROJECTNAMED", words("mode readonly"), "no mode was changed", "alicectl mode readonly --project lab")
	u.wantMode("pro", lab...)
}

func TestALowerModeIsForcedOverAVariable(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "pro")
	u.startTrading()
	u.Write(u.DefaultHome("fakealice-staged"), "")
	address := u.Status("endpoints.web")
	lowered := u.Must("mode", "readonly", "--json")
	u.Equal("the outcome", lowered.Field("result.outcome"), "restarted")
	u.Contains(lowered.Field("warnings"), "OPENALICE_TRADING_MODE outranks", "dropping 1 order awaiting approval", positionsNotice)
	u.wantMode("readonly")
	u.Equal("the address", u.Status("endpoints.web"), address)

	// The setting still says pro, and must not undo the brake at the next start.
	u.Remove(u.DefaultHome("fakealice-staged"))
	u.Must("restart")
	u.wantMode("readonly")
	u.Must("mode", "pro", "--yes")
	u.wantMode("pro")
}

func TestALowerModeIsForcedOnARuntimeThatWantsALogin(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	u.Write(u.DefaultHome("fakealice-login"), "")
	u.Contains(u.Must("mode").Stdout, "Mode: unknown", "Detail: ")
	u.Fails(1, "ENOTIDLE", words("restart"), "its orders cannot be read")
	lowered := u.Must("mode", "readonly", "--json")
	u.Equal("the outcome", lowered.Field("result.outcome"), "restarted")
	u.Contains(lowered.Field("warnings"), "orders are dropped", positionsNotice)
	u.Remove(u.DefaultHome("fakealice-login"))
	u.wantMode("readonly")
}

func TestALowerModeIsForcedOnAFrozenGuardian(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	guardian, uta := u.Process("owner.pid"), u.Process("componentDetail.uta.pid")
	u.Signal(guardian, syscall.SIGSTOP)
	u.Contains(u.Must("mode", "readonly", "--all").Stderr, "orders are dropped", positionsNotice)
	if guardian.Alive() || uta.Alive() {
		t.Fatal("the Runtime that was in pro is still there")
	}
	u.wantMode("readonly")
}

func TestAProjectThatCannotBeRestartedInALowerModeIsStopped(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "env.OPENALICE_TRADING_MODE", "pro")
	u.startTrading()
	u.Remove(u.Dir + "/app/dist")
	u.Write(u.Dir+"/app/fakealice-broken", "broken")
	lowered := u.Must("mode", "lite")
	u.Contains(lowered.Stdout, "stopped, since it could not be brought to lite")
	u.Contains(lowered.Stderr, positionsNotice)
	u.WantClass("absent")
	u.wantMode("lite")
}

func TestTheBrakeLowersAllThatItReachesAndNamesTheRest(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.AddHost(box.HostBlock("twin"))
	u.Must("machine", "add", "twin", "--label", "twin", "--yes")
	busy := u.startTradingIn("box", box.Home, "busy")
	u.Write(box.Home+"/busy/fakealice-staged", "")
	quiet := u.startTradingIn("local", u.Home, "quiet")
	u.Must(append(words("mode lite"), quiet...)...)
	stopped := u.startTradingIn("local", u.Home, "stopped")
	u.Must(append(words("down"), stopped...)...)

	braked := u.Must("mode", "readonly", "--all")
	u.Contains(braked.Stdout, "already lite", "readonly, saved for its next start", "readonly, confirmed (was pro)", "same home as")
	u.Contains(braked.Stderr, "/busy: dropping 1 order awaiting approval", "dropped-orders", "/busy: "+positionsNotice)
	u.wantMode("readonly", busy...)
	u.wantMode("lite", quiet...)
	u.wantMode("readonly", stopped...)
	if exists(u.DefaultHome("data")) {
		t.Fatal("the brake wrote to a project that was never used")
	}

	_, dead := u.AddMachine("dead")
	dead.Close()
	u.AddMachine("off")
	u.Must("machine", "disable", "off", "--yes")
	failed := u.Fails(1, "EFLEET", words("mode lite --all"))
	u.Contains(rows(failed, "result.targets", "machine", "state", "error.code"), "dead failed ESSHUNAVAILABLE", "off failed EMACHINEDISABLED")
	u.Contains(failed.Stderr, "may still trade")
	u.wantMode("lite", busy...)
}

func TestTheBrakeDoesNotWaitForASlowMachine(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	far := u.startTradingIn("box", box.Home, "far")
	u.startTrading()
	link.Freeze()
	brake := u.Start("mode", "readonly", "--all")
	u.Until("the local project is lowered", func() bool { return u.Status("trading.mode") == "readonly" })
	link.Thaw()
	if result := brake.Finish(); result.Status != 0 {
		t.Fatalf("the local project waited until the other machine was given up: %+v", result)
	}
	u.wantMode("readonly", far...)
}

func TestTheBrakeNamesAProjectWhoseModeCannotBeSaved(t *testing.T) {
	u := newUser(t)
	gone := u.startTradingIn("local", u.Home, "gone")
	u.Must(append(words("down"), gone...)...)
	u.Remove(u.Home + "/gone")
	u.startTrading()
	braked := u.Run("mode", "readonly", "--all")
	if braked.Status != 1 {
		t.Fatalf("want status 1, got %+v", braked)
	}
	u.Contains(braked.Stderr, "local/gone: ", "the mode was not saved")
	u.wantMode("readonly")
}

func TestTheBrakeDoesWhatItCanWithABrokenConfiguration(t *testing.T) {
	u := newUser(t)
	u.startTrading()
	lab := u.startTradingIn("local", u.Home, "lab")
	config := u.Home + testuser.ConfigDir + "/config.json"
	good := u.Read(config)
	u.Write(config, "{")
	failed := u.Fails(1, "EFLEET", words("mode readonly --all"))
	u.Equal("the steps", rows(failed, "result.targets", "state", "error.code"), "failed ESUPERVISORCONFIG\ndone\ndone")
	u.Write(config, good)
	u.wantMode("readonly")
	u.wantMode("readonly", lab...)

	machines := u.Home + testuser.ConfigDir + "/machines.json"
	u.Write(machines, "{")
	failed = u.Fails(1, "EFLEET", words("mode lite --all"))
	u.Equal("the steps without the machines", rows(failed, "result.targets", "state", "error.code"), "done\ndone\nfailed EMACHINECONFIG")
	u.wantMode("lite")
	u.wantMode("lite", lab...)
}
