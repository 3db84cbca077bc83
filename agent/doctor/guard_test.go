package doctor

import (
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/probe/health"
)

func TestTheVerdictsOnAGuard(t *testing.T) {
	phone := api.AlertReach{Destinations: []string{"phone"}}
	failing := api.AlertReach{Destinations: []string{"phone"}, Failure: "phone: 404"}
	for name, c := range map[string]struct {
		guard   api.Guard
		atStake bool
		// want are the checks that do not pass.
		want string
	}{
		"all is well":           {api.Guard{Guarded: true, Alerts: phone}, true, ""},
		"unguarded in pro":      {api.Guard{Alerts: phone}, true, "warn supervisor.guard"},
		"unguarded otherwise":   {api.Guard{}, false, ""},
		"no destination in pro": {api.Guard{Guarded: true}, true, "warn supervisor.guard"},
		"delivery fails":        {api.Guard{Guarded: true, Alerts: failing}, true, "warn alerts.delivery"},
		"it fails unguarded":    {api.Guard{Alerts: failing}, false, "warn alerts.delivery"},
		"two incidents": {api.Guard{Guarded: true, Alerts: phone, Incidents: []api.Incident{{Kind: api.IncidentIssue}, {Kind: api.IncidentAccount}}},
			true, "warn incident.issue-failing, fail incident.account-offline"},
	} {
		var got []string
		for _, check := range guardChecks(health.Guard{Guard: c.guard, Known: true, AtStake: c.atStake}) {
			if check.Status != api.Pass {
				got = append(got, string(check.Status)+" "+check.ID)
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
