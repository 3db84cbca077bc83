package e2e

import (
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestEveryCommandSaysWhetherAProjectIsGuarded(t *testing.T) {
	const install = " service install"
	u := newUser(t)
	u.Write(u.DefaultHome("data/config/accounts.json"), hostileAccount)
	u.Must("config", "set", "appDir", u.Checkout("app"))
	u.Contains(u.Must("up", "--port", u.FreePort()).Stderr, "in pro and has no supervisor", install)
	u.Lacks(u.Must("mode", "readonly").Stderr, "has no supervisor")
	u.Contains(u.Must("mode", "pro", "--yes").Stderr, "in pro and has no supervisor", install)
	u.Contains(u.Must("status").Stdout, "\nGuard: unguarded, and nobody would be told: it has no service\n", install)
	u.Contains(u.Must("status", "--json").Field("result.nextActions"), install)
	all := u.Must("status", "--all")
	u.Contains(all.Stdout, "  GUARD  ", "  unguarded  ", "  WEB")
	u.Contains(all.Stderr, "local/default: unguarded", install)
	u.Contains(u.Must("doctor").Stdout, "[WARN] supervisor.guard: the project is in pro and unguarded", "[PASS] incident.none")
	u.Contains(u.Must("doctor", "--all").Stdout, "  unguarded  ")

	u.LeaveIncident(api.IncidentDisk, "the disk is filling")
	u.Contains(u.Must("doctor").Stdout, "[WARN] incident.disk-filling: the disk is filling")
	u.Equal("the health", u.Must("machine", "inspect", "--json").Field("machines.0.projects.0.health"), "healthy")

	u.LeaveIncident(api.IncidentCrashLoop, "it keeps failing\x1b[2J")
	status, doctor := u.Must("status"), u.Run("doctor")
	all = u.Must("status", "--all")
	for _, said := range []string{status.Stdout, all.Stderr, doctor.Stdout} {
		u.Contains(said, "it keeps failing", "done: nothing yet", " history\n")
		u.Lacks(said, "\x1b")
	}
	u.Contains(all.Stdout, "  incident  ")
	if doctor.Status != 1 {
		t.Errorf("doctor gives %+v", doctor)
	}
	u.Equal("the health", u.Must("machine", "inspect", "--json").Field("machines.0.projects.0.health"), "degraded")
}

func TestTheFleetsTableFitsEightyColumns(t *testing.T) {
	u := newUser(t)
	u.Must("up", "--port", u.FreePort())
	terminal := u.InTerminal("/bin/sh", "-c", "stty cols 80; alicectl status --all; echo finished; cat")
	screen := terminal.Await("finished")
	u.Contains(screen, "GUARD", "unguarded", "UPTIME")
	for line := range strings.Lines(screen) {
		if len(strings.TrimSpace(line)) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}
