package lifecycle

import (
	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/probe/health"
)

// guard says whether a supervisor looks after the project, and what it has found. It asks no manager.
func (r *Runtime) guard() *api.Guard {
	guard := &api.Guard{Incidents: []api.Incident{}, Alerts: alerts.In(r.machine.StateDir).Reach()}
	guard.Next = []fault.Action{fault.OnProject("up")}
	records, found := r.serviceRecords()
	run, report := records.LastRun(), records.LastReport()
	switch {
	case !found || (r.installedService() == nil && !run.Alive(r.home)):
		guard.Detail, guard.Next = "it has no service", []fault.Action{fault.OnProject("service", "install")}
		return guard
	case desired.StaysDown(records):
		guard.Detail = "it was stopped with down"
		return guard
	case !run.Alive(r.home):
		guard.Detail = "its supervisor is not running"
	case !run.Watches:
		guard.Detail = "its supervisor is of an earlier alicectl, and only starts it again after a crash"
	case !report.IsCurrent():
		guard.Detail = "its supervisor has stopped reporting: it is frozen, or its disk is full"
	default:
		guard.Guarded, guard.Next = true, nil
	}
	guard.Incidents = append(guard.Incidents, report.Incidents...)
	return guard
}

// CheckServiceReadsSchema1 refuses if the service would start the project without the settings that are kept beside a
// config.json of schema 1. A service that stays down passes, since up renews its program.
func (r *Runtime) CheckServiceReadsSchema1() error {
	installed := r.installedService()
	if installed == nil || desired.StaysDown(installed.records) {
		return nil
	}
	if run := installed.records.LastRun(); run.ID == "" || run.Watches {
		return nil
	}
	key := r.launch.Key.Value
	return fault.Errorf(api.CodeServiceConflict,
		"nothing was changed: the service of project %s runs an earlier alicectl, which would start it without its env settings in schema 1", key).
		WithHint("up replaces that program and does not stop trading; run down instead if the project should stay stopped").
		Try(fault.OnMachine("up", "--home", r.home.Dir))
}

// warnIfUnguarded is for a Runtime that a start leaves in the background. One whose service fails has had its own warning.
func (r *Runtime) warnIfUnguarded(status api.Status) {
	if health.GuardOf(status).AtStake {
		r.warnIfNoService()
	}
}

// warnIfNoService is for a project that is running in pro.
func (r *Runtime) warnIfNoService() {
	if guard := r.guard(); !guard.Guarded && r.installedService() == nil {
		r.watch.Notice(fault.Advice{Next: guard.Next},
			"the project is in pro and has no supervisor: if it crashes or hangs, nothing restarts it and nobody is told")
	}
}

// Unguarded says why no supervisor sends alerts for the project. It is nil if one does.
func (r *Runtime) Unguarded() *api.UnguardedProject {
	guard := r.guard()
	if guard.Guarded {
		return nil
	}
	unguarded := &api.UnguardedProject{Key: r.launch.Key.Value, Detail: guard.Detail}
	switch installed := r.installedService(); {
	case installed == nil:
		unguarded.Next = []fault.Action{fault.OnProject("service", "install")}
	case desired.StaysDown(installed.records):
	case r.HasSupervisor(): // it is old or frozen, which is no fault of its service
		unguarded.Next = guard.Next
	default:
		unguarded.Next = []fault.Action{fault.OnProject("service", "doctor")}
	}
	return unguarded
}

// HasSupervisor reports whether a supervisor's process runs for the project, whatever state it is in.
func (r *Runtime) HasSupervisor() bool {
	records, found := r.serviceRecords()
	return found && records.LastRun().Alive(r.home)
}
