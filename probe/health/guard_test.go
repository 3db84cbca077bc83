package health

import (
	"fmt"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func TestWhatAGuardSaysAndWhenItWarns(t *testing.T) {
	type edits []func(*api.Status)
	unguarded := func(s *api.Status) {
		s.Guard.Guarded, s.Guard.Next = false, []fault.Action{fault.OnProject("service", "install")}
	}
	readonly := func(s *api.Status) { s.Trading.Mode = api.TradingReadonly }
	stopped := func(s *api.Status) { s.Class = api.ClassAbsent }
	nobody := func(s *api.Status) { s.Guard.Alerts.Destinations = nil }
	failing := func(s *api.Status) { s.Guard.Alerts.Failure = "phone: 404" }
	open := func(kind api.IncidentKind) func(*api.Status) {
		return func(s *api.Status) { s.Guard.Incidents = append(s.Guard.Incidents, api.Incident{Kind: kind}) }
	}
	for name, c := range map[string]struct {
		edits edits
		// want is the word, its tone, whether anyone would be told, the best health, and the remedy.
		want string
	}{
		"all is well":           {nil, "guarded|good|true|healthy|"},
		"only a heartbeat":      {edits{nobody, func(s *api.Status) { s.Guard.Alerts.Heartbeats = []string{"hc"} }}, "guarded|good|true|healthy|"},
		"not reported":          {edits{func(s *api.Status) { s.Guard = nil }}, "unknown|dim|false|healthy|"},
		"no supervisor":         {edits{unguarded}, "unguarded|warn|false|healthy|service install"},
		"none, in readonly":     {edits{unguarded, readonly}, "unguarded|dim|false|healthy|"},
		"none, and stopped":     {edits{unguarded, stopped}, "unguarded|dim|false|healthy|"},
		"none, and crashed":     {edits{unguarded, stopped, func(s *api.Status) { s.Crash = &api.RunEnd{} }}, "unguarded|warn|false|healthy|service install"},
		"no destination":        {edits{nobody}, "no alerts|warn|false|healthy|alerts add NAME --url @FILE"},
		"nobody, in readonly":   {edits{nobody, readonly}, "no alerts|dim|false|healthy|"},
		"failing, in readonly":  {edits{failing, readonly}, "no alerts|warn|false|healthy|alerts test"},
		"a filling disk":        {edits{open(api.IncidentDisk)}, "incident|warn|true|healthy|"},
		"that, and then a hang": {edits{open(api.IncidentDisk), open(api.IncidentHang)}, "incident|bad|true|degraded|"},
		"a kind that is new":    {edits{open("flood")}, "incident|bad|true|degraded|"},
	} {
		status := api.Status{
			Class: api.ClassRunning, Trading: &api.Trading{Mode: api.TradingPro, State: api.TradingReady},
			Guard: &api.Guard{Guarded: true, Alerts: api.AlertReach{Destinations: []string{"phone"}}},
		}
		for _, edit := range c.edits {
			edit(&status)
		}
		guard, remedy := GuardOf(status), ""
		for _, action := range guard.Remedy() {
			remedy += strings.Join(action.Args, " ")
		}
		if got := fmt.Sprintf("%s|%s|%t|%s|%s", guard.Word(), guard.Tone(), guard.WouldTell(), guard.Limit(Healthy), remedy); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
