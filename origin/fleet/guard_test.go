package fleet

import (
	"fmt"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/probe/health"
)

func TestAProjectWithAnOpenIncidentIsNeverGreen(t *testing.T) {
	now := time.Unix(1e9, 0)
	for kind, want := range map[api.IncidentKind]string{api.IncidentCrashLoop: "bad|degraded|true", api.IncidentDisk: "warn|healthy|false"} {
		facts := runningFacts(now)
		facts.Project.Status.Guard = &api.Guard{Guarded: true, Incidents: []api.Incident{{Kind: kind}}}
		s := StandingOf(facts, now)
		if got := fmt.Sprintf("%s|%s|%t", s.Tone(), s.Health, s.MayNotTrade()); got != want {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
		if stale := StandingOf(facts, now.Add(time.Hour)); stale.Guard.Word() != api.Unknown || len(stale.Concerns()) != 0 {
			t.Errorf("%s: an old reading still gives %+v", kind, stale.Guard)
		}
	}
}

func TestAnOutageIsAChangeThatSaysWhatBroke(t *testing.T) {
	read := func(incidents ...api.Incident) Machine {
		reading := answering("lab", api.ClassRunning, 1)
		status := &reading.Inventory.Projects[0].Status
		status.Trading, status.Guard = &api.Trading{Mode: api.TradingPro, State: api.TradingReady}, &api.Guard{Incidents: incidents}
		return Machine{}.after(reading, time.Now())
	}
	changes := changesBetween(read(), read(api.Incident{Kind: api.IncidentHang, Problem: "it hangs"}))
	if len(changes) != 1 || changes[0].Health != health.Degraded || changes[0].Detail != "an incident is open: it hangs" {
		t.Errorf("the changes are %+v", changes)
	}
}
