package lifecycle

import (
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
)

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
