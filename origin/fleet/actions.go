package fleet

import (
	"cmp"
	"slices"

	"alicectl/agent/api"
	"alicectl/probe/health"
)

// Action is something that a surface offers to do to a project.
type Action string

// The actions. Each but ActionOpen has a row in op.Offers.
const (
	// ActionOpen selects a running project, and changes nothing in it.
	ActionOpen         Action = "open"
	ActionStart        Action = "start"
	ActionStartUTA     Action = "start-uta"
	ActionRestart      Action = "restart"
	ActionStop         Action = "stop"
	ActionBrake        Action = "brake"
	ActionUpdate       Action = "update"
	ActionForceRestart Action = "force-restart"
	ActionForceStop    Action = "force-stop"
	ActionTakeOver     Action = "takeover"
)

// Refusal says why an action is not allowed now, or is "" if it is. This is advice: the agent checks again.
func (s Standing) Refusal(action Action) string {
	reason, known := s.refusals[action]
	if !known {
		return "it is not known whether that can be done"
	}
	return reason
}

// Allows reports whether an action has no Refusal.
func (s Standing) Allows(action Action) bool { return s.Refusal(action) == "" }

// Shows reports whether an action has a place among a project's buttons. The everyday ones keep theirs while they are
// refused. Those that mend something appear only when they are allowed, and the forceful ones not while all is running.
func (s Standing) Shows(action Action) bool {
	switch action {
	case ActionOpen:
		return !s.IsStopped()
	case ActionStart:
		return s.IsStopped()
	case ActionStartUTA:
		return s.Allows(action)
	case ActionUpdate:
		return s.hasRelease
	case ActionForceRestart, ActionForceStop, ActionTakeOver:
		return s.Allows(action) && s.State != health.Running
	default:
		return true
	}
}

// SkipReason says why a start, stop or restart of the whole fleet leaves a project alone, or is "". Like stopRefusal
// it goes by the Runtime, and not by the project's faults. Where it gives no reason, the agent may still refuse.
func SkipReason(action Action, project api.ProjectStatus) string {
	status, state := project.Status, RuntimeState(project.Status)
	switch {
	case action == ActionStop && state == health.Stopped:
		return "not running"
	case action == ActionStop:
		return ""
	case action == ActionStart && state == health.Running:
		return "already running"
	case project.Retired:
		return "retired"
	case action == ActionStart && status.Class == api.ClassAbsent && !project.Project.Launched:
		return "never started here"
	case action == ActionStart:
		return ""
	case state != health.Running:
		return "not running (" + state.Word() + ")"
	case stopRefusal(status) != "":
		return "owned by " + status.Surface()
	case status.Owner != nil && status.Owner.Mode == api.ModeForeground:
		return "running in the foreground"
	default:
		return ""
	}
}

// refusals holds the rule of each action.
func refusals(facts Facts, state, machine health.State) map[Action]string {
	var unreachable, busy, retired, updating string
	if !machine.Answers() {
		unreachable = facts.MachineName + " is " + machine.Word()
	}
	if facts.UnderWay != "" {
		busy = "it is " + facts.UnderWay.Word()
	}
	if facts.Project.Retired {
		retired = "it is retired"
	}
	status := facts.Project.Status
	if status.Release != nil && status.Release.UpdatingTo != "" {
		updating = "it is being moved to " + status.Release.UpdatingTo
	}
	stop := stopRefusal(status)
	down := stop
	if status.Crash != nil { // down acknowledges the crash
		down = ""
	}
	takeOver := unlessIn(state, health.OwnedElsewhere, health.Unhealthy, health.Starting, health.Stopping)
	return map[Action]string{
		ActionOpen:         cmp.Or(unreachable, unlessIn(state, health.Running), webRefusal(status)),
		ActionStart:        cmp.Or(unreachable, retired, unlessIn(state, health.Stopped, health.Crashed)),
		ActionStartUTA:     cmp.Or(unreachable, busy, retired, stop, utaRefusal(status)),
		ActionRestart:      cmp.Or(unreachable, busy, retired, stop),
		ActionStop:         cmp.Or(unreachable, busy, down),
		ActionBrake:        unreachable, // whatever the status says, since that may be stale or wrong
		ActionUpdate:       cmp.Or(unreachable, busy, updating, UpdateRefusal(facts.Project)),
		ActionForceRestart: cmp.Or(unreachable, busy, retired, stop),
		ActionForceStop:    cmp.Or(unreachable, stop), // allowed while busy: it is the way out of an operation that hangs
		ActionTakeOver:     cmp.Or(unreachable, busy, retired, takeOver),
	}
}

// unlessIn refuses in every state but the given ones.
func unlessIn(state health.State, allowed ...health.State) string {
	if slices.Contains(allowed, state) {
		return ""
	}
	return "its state is " + state.Word()
}

func utaRefusal(status api.Status) string {
	if trading := health.TradingOf(status); trading.State != api.TradingDown {
		return "its trading is " + trading.Word()
	}
	return ""
}

func webRefusal(status api.Status) string {
	if status.Endpoints.WebPort() == 0 {
		return "it has no Web UI on its machine's loopback"
	}
	return ""
}

// stopRefusal goes by the Runtime's class and not by the state, so that a Runtime with a fault can be stopped.
func stopRefusal(status api.Status) string {
	switch owner := status.Surface(); {
	case status.Class == api.ClassAbsent:
		return "it is not running"
	case owner != "" && owner != api.SurfaceCLI:
		return "it belongs to " + owner + "; stop it where it was started"
	default:
		return ""
	}
}
