package audit

import (
	"os"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/service"
)

func TestWhatADetachedServiceSurvives(t *testing.T) {
	t.Parallel()
	type change func(*evidence, *serviceEvidence)
	cron := func(found service.Cron) change { return func(_ *evidence, s *serviceEvidence) { s.cron = found } }
	for name, c := range map[string]struct {
		change change
		// findings are exactly those that are not ok. answers are for a crash, a logout and a reboot.
		findings, answers string
	}{
		"all is well":        {func(*evidence, *serviceEvidence) {}, "", "yes yes yes"},
		"as root":            {func(_ *evidence, s *serviceEvidence) { s.asRoot = true }, "warning run_as_root", "yes yes yes"},
		"no cron":            {cron(service.Cron{}), "warning cron_missing", "yes yes no"},
		"not in the crontab": {cron(service.Cron{Installed: true, Running: true}), "warning unit_not_enabled", "yes yes no"},
		"crontab refuses":    {cron(service.Cron{Installed: true, Unreadable: os.ErrPermission}), "unverified cron_unverified", "yes yes unknown"},
		"no daemon":          {cron(service.Cron{Installed: true, Listed: true, AtBoot: true}), "warning cron_not_running", "yes yes no"},
		"hidden processes":   {cron(service.Cron{Installed: true, Listed: true, Hidden: true}), "unverified cron_unverified", "yes yes unknown"},
		"a daemon by hand":   {cron(service.Cron{Installed: true, Listed: true, Running: true}), "unverified cron_unverified", "yes yes unknown"},
		"no parent":          {func(_ *evidence, s *serviceEvidence) { s.state.value.Active = false }, "warning unit_inactive", "no no unknown"},
		"a copy elsewhere":   {func(_ *evidence, s *serviceEvidence) { s.inPlace = false }, "warning unit_not_loaded", "no no no"},
		"logind is silent": {func(e *evidence, _ *serviceEvidence) { e.runsSystemd = true },
			"unverified kill_user_processes_unverified", "yes unknown yes"},
		"logind kills": {func(e *evidence, _ *serviceEvidence) { e.killsSessions = measure(true, nil) },
			"warning kill_user_processes_on", "yes unknown yes"},
		"logind kills, and no cron": {func(e *evidence, s *serviceEvidence) { e.killsSessions, s.cron = measure(true, nil), service.Cron{} },
			"warning cron_missing, warning kill_user_processes_on", "yes no no"},
	} {
		e := evidence{host: service.Host{Platform: api.Linux, UserHome: "/ada"}, killsSessions: measure(false, os.ErrNotExist)}
		e.Home, e.Status.Class = "/lab", api.ClassRunning
		spec := service.Spec{Service: e.host.LocateDetached("id"), Executable: "/program", Home: e.Home, Port: 1}
		s := serviceEvidence{
			Definition: spec.Definition(), ours: true, sameHome: true, inPlace: true,
			state: measure(service.State{Active: true}, nil), program: measure(true, nil), listening: measure(true, nil),
			cron: service.Cron{Installed: true, Listed: true, Running: true, AtBoot: true},
		}
		c.change(&e, &s)
		e.services = []serviceEvidence{s}
		found := e.judge()
		var findings []string
		for _, f := range found.Findings {
			if f.Severity != api.SeverityOK {
				findings = append(findings, string(f.Severity)+" "+f.Code)
			}
		}
		answers := found.Survives.Crash.Answer + " " + found.Survives.Logout.Answer + " " + found.Survives.Reboot.Answer
		if got := strings.Join(findings, ", "); got != c.findings || answers != c.answers {
			t.Errorf("%s: found %q, and answered %q", name, got, answers)
		}
	}
}
