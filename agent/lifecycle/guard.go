package lifecycle

import (
	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/desired"
)

// guard says whether a supervisor looks after the project, and what it has found. It asks no manager.
func (r *Runtime) guard() *api.Guard {
	guard := &api.Guard{Incidents: []api.Incident{}, Alerts: alerts.In(r.machine.StateDir).Reach()}
	records, found := r.serviceRecords()
	run, report := records.LastRun(), records.LastReport()
	switch {
	case !found || (r.installedService() == nil && !run.Alive(r.home)):
		guard.Detail = "it has no service"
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
		guard.Guarded = true
	}
	guard.Incidents = append(guard.Incidents, report.Incidents...)
	return guard
}
