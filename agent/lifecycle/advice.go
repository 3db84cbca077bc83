package lifecycle

import (
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lease"
)

// awaitsRestart reports whether a release or a setting takes effect only at the next start.
func awaitsRestart(status api.Status) bool {
	newRelease := status.PendingActivation != nil && status.PendingActivation.RestartRequired
	return newRelease || (status.Class == api.ClassRunning && len(status.PendingSettings) > 0)
}

// advise says what might be done about the Runtime.
func (r *Runtime) advise(seen Observation) fault.Advice {
	status := seen.Status
	try := func(hint string, actions ...fault.Action) fault.Advice {
		return fault.Advice{Hint: hint, Next: actions}
	}
	heldBy := func(matches func(lease.Lock) bool) bool {
		return !seen.HasGuardian() && slices.ContainsFunc(seen.Locks, matches)
	}
	switch {
	case status.Crash != nil:
		return try("if the project should stay stopped, run down, which acknowledges the crash",
			fault.OnProject("logs", "--level", "warn"), fault.OnProject("up"))
	case status.Class == api.ClassAbsent && !r.Desired().Read("").Retired():
		return try("", fault.OnProject("up"))
	case status.Class == api.ClassIncompatible:
		return try("upgrade this program, or stop that Runtime with the one that started it")
	case heldBy(func(l lease.Lock) bool { return l.Active() && l.OtherHome != "" }):
		return try("another project uses the same Workspaces or state directory; see whether AQ_LAUNCHER_ROOT is set")
	case heldBy(func(l lease.Lock) bool { return l.SameMachineID }):
		return try("that host has this machine's id: if it is a clone, stop the project there; "+
			"if it is this machine under an earlier name, the lock expires 90 s after it was last renewed", fault.OnProject("status"))
	case heldBy(func(l lease.Lock) bool { return l.State == lease.Foreign }):
		return try("stop it on that machine; if that machine is gone for good, take over once its lock has been silent for 90 s",
			fault.OnProject("up", "--takeover"))
	case len(seen.Orphans) > 0:
		return try("those processes may still be trading", fault.OnProject("up", "--takeover"), fault.OnProject("down"))
	case status.Trading != nil && (status.Trading.State == api.TradingDown || status.Trading.State == api.TradingDegraded):
		return TradingAdvice(*status.Trading)
	case seen.surface() != api.SurfaceCLI && seen.surface() != "":
		return fault.Advice{}
	case status.Class == api.ClassUnhealthy && seen.HasGuardian(), awaitsRestart(status):
		return try("", fault.OnProject("restart"))
	case status.Class == api.ClassUnhealthy, status.Class == api.ClassOwnedElsewhere:
		return try("", fault.OnProject("restart", "--force"), fault.OnProject("down", "--force"))
	default:
		return fault.Advice{}
	}
}
