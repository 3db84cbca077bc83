//go:build linux

package interop

import (
	"path/filepath"
	"testing"

	"alicectl/testenv/mirror"
	"alicectl/testenv/testuser"
)

// trader is a world whose default project trades on the real release, which alicectl has installed.
type trader struct {
	world
	home, account string
}

func newTrader(t *testing.T) trader {
	skipOnCheckout(t)
	t.Parallel()
	w := newEmptyWorld(t)
	w.SaveQuietSettings()
	home := w.quietHome(w.DefaultHome(""))
	w.useMirror(w.realRelease())
	w.Must("install")
	w.Must("up", "--port", w.FreePort())
	trader := trader{w, home, w.addAccount("Paper")}
	trader.wantTrading("0.94.0", "the first order")
	return trader
}

func (w trader) derive(version, code string) mirror.Release {
	derived := w.realRelease().WithVersion(version).BeforeStart(code)
	w.useMirror(derived)
	return derived
}

// wantTrading places an order, and checks that the ledger has it and the first.
func (w trader) wantTrading(version, message string) {
	w.t.Helper()
	w.want(w.Must("status", "--json"), "result.status.release.version", version, "result.status.trading.mode", "pro",
		"result.status.pendingActivation", "null")
	site := w.site()
	site.awaitAccount(w.account)
	w.Until("it takes "+message, func() bool { return site.order(w.account, message) })
	w.Contains(w.ledger(), "the first order", message)
}

func (w trader) ledger() string {
	return w.Read(filepath.Join(w.home, "data/trading", w.account, "commit.json"))
}

// migration adds an id to the real journal, as a newer release's first start would.
const migration = `sed -i '/9999/!s/"appliedMigrations": \[/&{"id":"9999_later","appliedAt":"2027-01-01T00:00:00.000Z","appVersion":"0.0.0"},/' "$OPENALICE_HOME/data/config/_meta.json"`

func TestTheRealReleaseIsUpdatedAndRolledBack(t *testing.T) {
	w := newTrader(t)
	pager := w.Pager()
	w.Supervise()
	good, site := w.derive("0.95.0", migration), w.site()
	job := w.Start("update", "--wait", "90", "--json")
	w.Until("the new release is on probation", func() bool {
		status := w.Run("status", "--json")
		return status.Field("result.status.trading.mode") == "readonly" && status.Field("result.status.trading.state") == "ready"
	})
	if site.order(w.account, "an order on probation") {
		t.Fatal("a release on probation took an order")
	}
	// A refused order may be left awaiting approval. The end of the probation drops it.
	w.want(job.Finish(), "result.outcome", "updated", "result.madeCurrent", "true", "result.status.provider.contentIdentity", good.ID().Identity)
	w.wantTrading("0.95.0", "an order after the update")
	theirs := w.StartCommand(w.Command(w.home+"/bin/openalice", "version", "--json")).Finish()
	w.want(theirs, "contentIdentity", good.ID().Identity)

	added := w.addAccount("Later")
	w.Contains(w.Must("rollback", "--plan").Stdout, "9999_later", "(Later) is removed")
	w.want(w.Must("rollback", "--yes", "--json"), "result.outcome", "rolled-back-with-data", "result.status.provider.contentIdentity", realIdentity)
	w.wantTrading("0.94.0", "an order after the rollback")
	w.Contains(w.ledger(), "an order after the update")
	w.Lacks(w.Status("trading.accounts"), added)
	w.Lacks(w.Read(w.home+"/data/config/_meta.json"), "9999")
	w.Lacks(w.Must("history").Stdout, "crashed", "shut down", "from readonly to pro")
	w.Lacks(pager.Summary(), "update-failed", "crash")
}

func TestTheRealReleaseComesBackAfterAFailedUpdate(t *testing.T) {
	w := newTrader(t)
	config := func() string {
		return w.Read(w.home+"/data/config/_meta.json") + w.Read(w.home+"/data/config/accounts.json") + w.Read(w.home+"/sealing.key")
	}
	before := config()
	for _, bad := range []struct{ version, code, wait, cause string }{
		{"0.95.1", "echo no such module; exit 1", "90", "no such module"},
		{"0.95.2", "exec sleep 600", "1", "does not answer"},
		// The real Alice starts on this home, and fails.
		{"0.95.3", migration + `; for f in "$OPENALICE_HOME"/data/trading/*/commit.json "$OPENALICE_HOME"/data/config/engine.json; do echo '{' >"$f"; done`, "90", "it exited"},
		// With another key, the real Alice sets the accounts aside and goes on.
		{"0.95.4", `head -c 32 /dev/urandom | base64 >"$OPENALICE_HOME/sealing.key"`, "90", "lost account Paper"},
	} {
		w.derive(bad.version, bad.code)
		failed := w.Fails(1, "EUPDATE", []string{"update", "--wait", bad.wait}, bad.cause, "back on OpenAlice 0.94.0")
		t.Log(testuser.Field(failed.Stderr, "error.message"))
		w.Equal("the configuration", config(), before)
		w.wantTrading("0.94.0", "an order after "+bad.version)
	}
}

func TestTheRealDataMeetsNoReleaseUnguarded(t *testing.T) {
	w := newTrader(t)
	w.Must("project", "backup", "--no-encrypt", "--output", "a.tar.zst")
	w.Must("down")
	newer := w.derive("0.95.0", migration)
	w.Must("install")
	w.Link("releases/"+newer.Name(), w.home+"/cli/current")

	// A restored copy gets a snapshot before the newer release, and can go back to the one that it came from.
	w.Must("project", "restore", "a.tar.zst", "--to-project", "copy", "--to-home", "~/copy")
	w.quietHome(w.Home + "/copy")
	w.Contains(w.Must("up", "copy", "--port", w.FreePort()).Stderr, "in place of OpenAlice 0.94.0, after a snapshot")
	w.Contains(w.Read(w.Home+"/copy/data/config/_meta.json"), "9999")
	w.Must("down", "copy")
	w.want(w.Must("rollback", "copy", "--yes", "--json"), "result.outcome", "rolled-back-with-data", "result.to.version", "0.94.0")
	w.Lacks(w.Read(w.Home+"/copy/data/config/_meta.json"), "9999")

	// A run by OpenAlice's own CLI is no reason to refuse the original, but a migration out of our sight is.
	theirs := func(args ...string) {
		t.Helper()
		if result := w.StartCommand(w.Command(w.home+"/bin/openalice", args...)).Finish(); result.Status != 0 {
			t.Fatalf("openalice %q: %+v", args, result)
		}
	}
	theirs("up", "--home", w.home, "--port", w.FreePort())
	theirs("down", "--home", w.home)
	w.Contains(w.Run("doctor", "default").Stdout, "[PASS] runtime.release")
	w.shell("env", "OPENALICE_HOME="+w.home, "sh", "-c", migration) // their CLI bypasses a derived release's script
	w.Fails(1, "EOLDRELEASE", []string{"up", "default"}, "9999_later", "update 0.95.0")
	w.Contains(w.Run("doctor", "default").Stdout, "[FAIL] runtime.release", "9999_later")
}
