package e2e

import (
	"fmt"
	"os"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// upgrade installs a new release over an old one, as the installer leaves them.
type upgrade struct {
	user
	old, fresh string
}

func (u user) upgradeFrom(old string) upgrade {
	fresh := u.Release(u.DefaultHome(""), "0.95.0", "bbbbbbbbbbbbbbbb")
	u.Write(u.DefaultHome("cli/activation.json"), fmt.Sprintf(
		`{"schemaVersion":1,"activeRelease":%q,"previousRelease":%q,"productVersion":"0.95.0","state":"pending","activatedAt":"2026-10-01T08:00:00.000Z"}`, fresh, old))
	return upgrade{u, old, fresh}
}

func (u user) oldRelease() string {
	u.Must("config", "set", "port", u.FreePort())
	return u.Release(u.DefaultHome(""), "0.94.0", "aaaaaaaaaaaaaaaa")
}

func (u upgrade) want(release, state string) {
	u.t.Helper()
	pointer, _ := os.Readlink(u.DefaultHome("cli/current"))
	u.Equal("the pointer", pointer, "releases/"+release)
	u.Equal("the receipt", testuser.Field(u.Read(u.DefaultHome("cli/activation.json")), "state"), state)
}

func TestANewReleaseIsPendingUntilItIsFirstReady(t *testing.T) {
	user := newUser(t)
	old := user.oldRelease()
	user.Must("up")
	u := user.upgradeFrom(old)

	u.Contains(u.Must("status").Stdout, "Pending activation: 0.95.0 (restart required)", "Try: alicectl restart")
	u.Equal("a restart is required", u.Must("up", "--json").Field("result.runtime.status.pendingActivation.restartRequired"), "true")
	u.doctor().finds("runtime.activation", "warn", "0.95.0").finds("runtime.engine", "pass")
	u.Must("down")
	u.Equal("a restart is required", u.Status("pendingActivation.restartRequired"), "false")
	u.want(u.fresh, "pending")

	u.Equal("what is pending", u.Must("up", "--json").Field("result.runtime.status.pendingActivation"), "null")
	u.want(u.fresh, "confirmed")

	// Once confirmed, it is not rolled back.
	u.Write(u.DefaultHome("fakealice-fail"), "later trouble")
	u.Fails(1, "EEARLYEXIT", words("restart"))
	u.want(u.fresh, "confirmed")
}

func TestAFailedFirstStartRestoresThePointerAndNothingElse(t *testing.T) {
	user := newUser(t)
	u := user.upgradeFrom(user.oldRelease())
	u.Write(u.DefaultHome("cli/releases/"+u.fresh+"/share/openalice/fakealice-broken"), "a bad build")
	u.Write(u.DefaultHome("data/trading/a/commits.json"), "[]")
	kept := func() string { return u.Snapshot(u.DefaultHome("data"), u.DefaultHome("cli/releases")) }
	before := kept()

	u.Fails(1, "EEARLYEXIT", words("up"), "a bad build", "points to "+u.old+" again")
	u.want(u.old, "rolled_back")
	u.Equal("the failure", testuser.Field(u.Read(u.DefaultHome("cli/activation.json")), "failureCode"), "EEARLYEXIT")
	u.Equal("the user's data", kept(), before)
	u.WantClass("absent")
	u.Contains(u.Must("up").Stdout, "bun (aaaaaaaaaaaaaaaa)")
}

func TestWhatIsNotTheReleasesFaultIsNoReasonToRollBack(t *testing.T) {
	t.Parallel()
	broken := func(u upgrade) { u.Write(u.DefaultHome("fakealice-fail"), "trouble") }
	for name, arrange := range map[string]func(upgrade){
		"a busy Web port": func(u upgrade) { u.Env = u.Env.With("OPENALICE_WEB_PORT", u.occupy()) },
		"a busy internal port": func(u upgrade) {
			broken(u)
			u.Write(u.DefaultHome("data/config/ports.json"), `{"mcp":`+u.occupy()+`}`)
		},
		"another owner": func(u upgrade) {
			u.Write(u.DefaultHome("state/guardian.lock/owner.json"), `{"pid":1,"machineId":"linux:far"}`)
		},
		"a corrupt file in the home": func(u upgrade) { u.Write(u.DefaultHome("data/config/engine.json"), "{") },
		"a running installer": func(u upgrade) {
			broken(u)
			u.Write(u.DefaultHome(".cli-install.lock/pid"), fmt.Sprintln(os.Getpid()))
		},
		"an old release that is not whole": func(u upgrade) {
			broken(u)
			u.Remove(u.DefaultHome("cli/releases/" + u.old + "/bin"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			user := newUser(t)
			u := user.upgradeFrom(user.oldRelease())
			arrange(u)
			u.Equal("the exit status", fmt.Sprint(u.Run("up").Status), "1")
			u.want(u.fresh, "pending")
		})
	}
}

func TestABrokenReceiptIsNamedAndStopsNothing(t *testing.T) {
	u := newUser(t)
	u.oldRelease()
	receipt := `{"schemaVersion":1,"activeRelease":"a","previousRelease":"../../etc","productVersion":"1","state":"pending"}`
	u.Write(u.DefaultHome("cli/activation.json"), receipt)
	u.Contains(u.Must("up").Stderr, "activation.json cannot be used: previousRelease")
	u.doctor().finds("runtime.activation", "unverified", "activation.json")
	u.Equal("the receipt", u.Read(u.DefaultHome("cli/activation.json")), receipt)

	u.Link(u.Dir, u.DefaultHome("cli/current"))
	u.Fails(1, "EACTIVATION", words("restart"), "points outside")
	u.WantClass("running")
}

func TestAPackageManagersReleaseIsOnlyReported(t *testing.T) {
	u := newUser(t)
	install := func(version, identity string) string {
		dir := u.Dir + "/cellar/" + version
		u.check(os.Rename(u.Dir+"/cellar/cli/releases/"+u.Release(u.Dir+"/cellar", version, identity), dir))
		u.Remove(dir + "/bin/openalice")
		u.Write(dir+"/bin/openalice", "#!/bin/sh\nexec fakealice \"$@\"\n")
		u.Write(dir+"/install-source.json", `{"method":"brew"}`)
		u.Link(dir+"/bin/openalice", u.Dir+"/bin/openalice")
		return dir
	}
	install("0.94.0", "aaaaaaaaaaaaaaaa")
	u.Must("up", "--port", u.FreePort())
	u.Write(install("0.95.0", "bbbbbbbbbbbbbbbb")+"/share/openalice/fakealice-broken", "a bad build")
	u.Equal("what is pending", u.Status("pendingActivation.productVersion"), "0.95.0")
	before := u.Snapshot(u.Dir + "/cellar")
	u.Lacks(u.Fails(1, "EEARLYEXIT", words("restart")).Stderr, "points to")
	u.Equal("the package's files", u.Snapshot(u.Dir+"/cellar"), before)
}

func TestOurOwnGuardianIsPendingAfterAnUpgrade(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	older := u.Dir + "/older"
	if err := testuser.BuildAs(t.Context(), older, "00000000000000a0", "alicectl/cmd/alicectl"); err != nil {
		t.Fatal(err)
	}
	started := u.StartCommand(u.Command(older+"/alicectl", "up", "--port", u.FreePort())).Finish()
	u.Contains(started.Stdout, "builtin (00000000000000a0)")
	u.Contains(u.Must("up").Stdout, "Pending activation: ", "(restart required)")
	u.Equal("what is pending", u.Must("restart", "--json").Field("result.runtime.status.pendingActivation"), "null")
}
