package e2e

import (
	"testing"
)

const hostileAccount = `[{"id":"a","label":"main\u001b[2J","presetId":"mock","presetConfig":{}}]`

func TestNoCommandSaysHealthyWhileTradingIsNot(t *testing.T) {
	u := newUser(t)
	u.Write(u.DefaultHome("data/config/accounts.json"), hostileAccount)
	u.Contains(u.Must("up", u.Checkout("app"), "--port", u.FreePort()).Stdout, "\nMode: pro (set by ", "\nTrading: ready\n")
	watch := u.Start("watch", "--interval", "1")
	watch.Await("is running, healthy, trading ready in pro")

	for _, c := range []struct {
		steering, trading, finding string
		exit                       int
	}{
		{"down", "down", "[FAIL] trading.state: trading is down in pro", 1},
		{"offline", "degraded", "[FAIL] trading.state: trading is degraded in pro", 1},
		{"login", "unknown", "[UNVERIFIED] trading.state", 0},
	} {
		u.Write(u.DefaultHome("fakealice-"+c.steering), "")
		status, all, doctor := u.Must("status"), u.Must("status", "--all"), u.Run("doctor")
		u.Contains(status.Stdout, "OpenAlice Runtime: running\n", "\nTrading: "+c.trading+" (")
		u.Contains(all.Stdout, "  "+c.trading+"  ")
		u.Contains(all.Stderr, "trading is "+c.trading+": ")
		u.Contains(doctor.Stdout, c.finding)
		if doctor.Status != c.exit {
			t.Errorf("with trading %s, doctor gives %+v", c.trading, doctor)
		}
		if c.trading != "degraded" {
			u.Lacks(doctor.Stdout, "UTA is ready")
		}
		u.Equal("the health", u.Must("machine", "inspect", "--json").Field("machines.0.projects.0.health"), "degraded")
		watch.Await("is running, degraded, trading " + c.trading)
		u.Lacks(status.Stdout+all.Stdout+all.Stderr+doctor.Stdout+watch.SoFar().Stdout, "\x1b")
		u.Remove(u.DefaultHome("fakealice-" + c.steering))
	}
}

func TestASettingIsPendingUntilARestart(t *testing.T) {
	const mode = "env.OPENALICE_TRADING_MODE"
	u := newUser(t)
	u.Trader(1)
	u.Fails(2, "EUSAGE", []string{"config", "set", mode, "read-only"}, "lite, readonly or pro")
	u.Fails(2, "EUSAGE", []string{"config", "set", "--defaults", "env.OPENALICE_LITE_MODE", "ture"}, "true or false")
	u.Lacks(u.Must("config", "set", "env.OLD", "old-secret").Stdout, "pending")
	u.Must("config", "set", "path", u.Dir)
	u.Must("config", "set", "appDir", u.Checkout("app"))
	u.Must("up", "--port", u.FreePort())
	u.Equal("what is pending", u.Status("pendingSettings"), "")

	for _, change := range [][]string{
		{"set", mode, "readonly"}, {"unset", "env.OLD"}, {"set", "--defaults", "env.NEW", "new-secret"}, {"unset", "path"},
		{"set", "appDir", u.Checkout("next")}, {"set", "displayName", "Renamed"}, {"set", "updateChecks", "false"},
	} {
		u.Contains(u.Must(append([]string{"config"}, change...)...).Stdout, "pending", "alicectl restart --project default")
	}
	shown := u.Must("config", "show")
	u.Contains(shown.Stdout, "readonly", "project-config, pending until a restart", "env.OLD")
	u.Lacks(shown.Stdout+u.Must("config", "show", "--json").Stdout, "-secret")
	u.Contains(u.Must("status").Stdout, "\nMode: pro ",
		"a restart is needed for appDir, updateChecks, displayName, path, env.NEW, env.OLD, "+mode+"\n")
	u.Lacks(u.Must("config", "set", "env.OLD", "old-secret").Stdout, "pending")

	restarted := u.Must("restart").Stdout
	u.Contains(restarted, "\nMode: readonly (set by OPENALICE_TRADING_MODE)\n")
	u.Lacks(restarted+u.Must("status").Stdout+u.Must("config", "show").Stdout, "ending")
}

func TestTwoProjectsInProOnOneAccountFail(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.AddHost(box.HostBlock("alias"))
	u.Must("machine", "add", "alias", "--label", "alias", "--yes")
	app := u.Checkout("app")
	u.Write(box.Home+"/.openalice/data/config/accounts.json", hostileAccount)
	u.Must("--machine", "box", "config", "set", "node", u.Dir+"/bin/node")
	u.Must("--machine", "box", "up", app, "--port", u.FreePort())
	u.Lacks(u.Must("status", "--all").Stdout, "twice")

	u.Write(u.DefaultHome("data/config/accounts.json"), hostileAccount)
	u.Must("up", app, "--port", u.FreePort())
	table, document, doctor := u.Run("status", "--all"), u.Run("status", "--all", "--json"), u.Run("doctor", "--all")
	if table.Status != 1 || document.Status != 1 || doctor.Status != 1 {
		t.Fatalf("not all of these failed: %+v %+v %+v", table, document, doctor)
	}
	u.Contains(table.Stdout, "twice")
	u.Contains(table.Stderr, "local/default also runs in pro", "ETWOCOPIES")
	u.Equal("the fault", document.Field("result.targets.0.fault.code"), "ETWOCOPIES")
	u.Contains(doctor.Stdout, "[FAIL] trading.copies: local/default also runs in pro")

	u.Must("mode", "readonly")
	u.Lacks(u.Must("status", "--all").Stdout+u.Run("doctor", "--all").Stdout, "twice", "trading.copies")
}
