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
