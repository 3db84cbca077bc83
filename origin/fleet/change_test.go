package fleet

import (
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
	"alicectl/registry"
)

func box() origin.Machine {
	return origin.Machine{MachineEntry: registry.MachineEntry{Key: "box", Label: "box", Enabled: true}}
}

func answering(key string, class api.Class, pid int) origin.Reading {
	project := api.ProjectStatus{Project: api.Project{Key: key}}
	project.Status = api.Status{Class: class, Owner: &api.Owner{PID: pid}}
	if class == api.ClassRunning {
		project.Status.Trading = &api.Trading{Mode: api.TradingPro, State: api.TradingReady}
	}
	return origin.Reading{Machine: box(), Connection: health.Online, Inventory: api.Inventory{Projects: []api.ProjectStatus{project}}}
}

func silent() origin.Reading {
	return origin.Reading{Machine: box(), Connection: health.Offline, Issue: fault.Errorf(fault.CodeSSHUnavailable, "no route")}
}

func TestEachChangeIsToldOnce(t *testing.T) {
	var machine Machine
	ids := map[string]bool{}
	for i, step := range []struct {
		reading origin.Reading
		want    string
	}{
		{answering("lab", api.ClassRunning, 1), "box is online; box/lab is running, healthy, trading ready in pro"},
		{answering("lab", api.ClassRunning, 1), ""},
		{answering("lab", api.ClassRunning, 2), "box/lab is running, healthy, trading ready in pro (it has restarted)"},
		{silent(), "box is offline (was online); box/lab is unknown, degraded (was running, healthy, trading ready in pro)"},
		{silent(), ""},
		{silent(), "box/lab is unknown, unreachable (was unknown, degraded)"},
		{answering("lab", api.ClassRunning, 2), "box is online (was offline); box/lab is running, healthy, trading ready in pro (was unknown, unreachable)"},
		{answering("lab", api.ClassUnhealthy, 2), "box/lab is unhealthy, degraded (was running, healthy, trading ready in pro)"},
		{answering("lab", api.ClassAbsent, 0), "box/lab is stopped (was unhealthy, degraded)"},
		{silent(), "box is offline (was online); box/lab is unknown (was stopped)"},
		{answering("<!channel>", "<b>", 0), "box is online (was offline); box/? is unknown; box/lab is removed (was unknown)"},
	} {
		next := machine.after(step.reading, time.Unix(int64(i+1), 0))
		var texts []string
		for _, change := range changesBetween(machine, next) {
			if ids[change.ID] || (change.Kind == health.KindInitial) != (i == 0) {
				t.Errorf("step %d: %+v has a used id or the wrong kind", i, change)
			}
			ids[change.ID], texts = true, append(texts, change.Text)
		}
		if got := strings.Join(texts, "; "); got != step.want {
			t.Errorf("step %d tells %q, want %q", i, got, step.want)
		}
		machine = next
	}
}

func TestASilentMachineListsNoProjectAsRunning(t *testing.T) {
	machine := Machine{}.after(answering("lab", api.ClassRunning, 1), time.Now()).after(silent(), time.Now())
	row := Snapshot{Machines: []Machine{machine}}.Document(func([]fault.Action, origin.Target) []string { return nil }).Machines[0]
	if len(row.Projects) != 0 || len(row.LastSeen) != 1 || row.LastSeen[0].State != health.Unknown || row.LastSeen[0].LastState != "running" {
		t.Errorf("the row is %+v", row)
	}
}
