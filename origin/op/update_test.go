package op

import (
	"slices"
	"testing"

	"alicectl/agent/api"
)

func TestTheProjectThatProvesMostIsUpdatedFirst(t *testing.T) {
	project := func(class api.Class, mode api.TradingMode, accounts int) api.Status {
		trading := &api.Trading{Mode: mode, Accounts: make([]api.TradingAccount, accounts)}
		return api.Status{Class: class, Trading: trading, Release: &api.ProjectRelease{Name: "old"}}
	}
	standby, empty := project(api.ClassRunning, api.TradingLite, 1), project(api.ClassRunning, api.TradingLite, 0)
	standby.Trading.Role = api.Role{Standby: &api.Standby{}}.Named()
	stopped, running := project(api.ClassAbsent, api.TradingPro, 1), project(api.ClassRunning, api.TradingReadonly, 1)
	for want, projects := range [][]api.Status{
		{standby, standby},
		{standby, empty, empty},
		{standby, empty, stopped},
		{standby, empty, stopped, running, running},
	} {
		var steps []Step
		for _, status := range projects {
			steps = append(steps, Step{State: StepPlanned, Status: &status})
		}
		Update{}.chooseFirst(steps)
		if got := slices.IndexFunc(steps, func(step Step) bool { return step.First }); got != want {
			t.Errorf("step %d is first, want %d", got, want)
		}
	}
}
