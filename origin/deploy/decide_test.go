package deploy

import (
	"fmt"
	"testing"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/install"
)

const current = "0.94.0-linux-x64-0123456789abcdef"

// finished is a machine after a deployment that has been stopped by nobody.
func finished(change func(*Facts)) Facts {
	facts := Facts{
		Registered: true, Surveyed: true, HasDefault: true, HasAlert: true, Project: &api.Project{Launched: true, HasRun: true},
		Status:       api.StatusResult{Status: api.Status{Class: api.ClassRunning}, Service: &api.Supervision{}},
		Installation: api.Installation{Current: current},
	}
	change(&facts)
	return facts
}

func stop(f *Facts) { f.Status.Status.Class = api.ClassAbsent }

func onlyCreated(f *Facts) {
	stop(f)
	f.Project, f.Status.Service = &api.Project{}, nil
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*Facts)
		want   string
	}{
		{"nothing", func(f *Facts) { *f = Facts{} }, "[machine project release service default alerts]"},
		{"finished", func(*Facts) {}, "[]"},
		{"a second project", func(f *Facts) { f.Project, f.Status = nil, api.StatusResult{} }, "[project service]"},
		{"the upload failed", func(f *Facts) { onlyCreated(f); f.Installation.Current = "" }, "[release service]"},
		{"no launchers", func(f *Facts) { onlyCreated(f); f.Installation.LacksLaunchers = true }, "[release service]"},
		{"a definition alone", func(f *Facts) { onlyCreated(f); f.Status.Service = &api.Supervision{} }, "[service]"},
		{"the start failed", stop, "[start]"},
		{"stopped by down", func(f *Facts) { stop(f); f.Status.Service.HeldDown = true }, "[]"},
		{"stopped, with no service", func(f *Facts) { stop(f); f.Status.Service, f.Installation.Current = nil, "" }, "[]"},
		{"running a checkout", func(f *Facts) { f.Status.Service, f.Installation.Current = nil, "" }, "[]"},
		{"unhealthy", func(f *Facts) { f.Status.Status.Class = api.ClassUnhealthy }, "[]"},
		{"held by another", func(f *Facts) { onlyCreated(f); f.Status.Status.Class = api.ClassOwnedElsewhere }, "[]"},
		{"run by openalice", func(f *Facts) { onlyCreated(f); f.Project.HasRun = true }, "[]"},
		{"copied accounts", func(f *Facts) {
			onlyCreated(f)
			f.Status.Status.Trading = &api.Trading{Accounts: make([]api.TradingAccount, 1)}
		}, "[]"},
		{"retired", func(f *Facts) { stop(f); f.Project.Role, f.HasDefault = "retired", false }, "[]"},
		{"only the rest", func(f *Facts) { f.HasDefault, f.HasAlert = false, false }, "[default alerts]"},
	} {
		if got := fmt.Sprint(Decide(finished(c.change), Wanted{AlertURL: "http://127.0.0.1/"})); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAProjectNeverStartsOnAnotherReleaseThanTheNamedOne(t *testing.T) {
	chosen := func(f *Facts) {
		onlyCreated(f)
		f.Status.Status.Release = &api.ProjectRelease{Version: "0.95.0", Name: "0.95.0-linux-x64-0123456789abcdef"}
	}
	for _, c := range []struct {
		version string
		change  func(*Facts)
		want    bool
	}{
		{"0.94.0", onlyCreated, false},
		{"0.95.0", onlyCreated, true},
		{"0.93.0", onlyCreated, true},
		{"0.95.0", chosen, false},
		{"0.94.0", chosen, true},
		{"0.95.0", func(*Facts) {}, false},
	} {
		wanted := Wanted{Key: "lab", Release: install.Wanted{Version: c.version}}
		plan := NewPlan(finished(c.change), origin.Local(), wanted, &install.Source{Version: c.version})
		if plan.ChoosesRelease != c.want || plan.Has(InstallRelease) != c.want {
			t.Errorf("%s: got %+v, want a choice: %t", c.version, plan, c.want)
		}
	}
}

func TestADestinationIsNeverReplaced(t *testing.T) {
	facts := Facts{Alerts: []api.AlertDestination{{Name: "json"}, {Name: "json-2"}}}
	if got := facts.AlertName(Wanted{AlertURL: "http://127.0.0.1/"}); got != "json-3" {
		t.Errorf("the name is %s", got)
	}
}
