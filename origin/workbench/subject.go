package workbench

import (
	"cmp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/health"
)

// subject is the project that a key acts on: the highlighted one on the fleet page, and the connected one elsewhere.
// It is a copy, so a dialog acts on the project that it named, whatever happens while it is open.
type subject struct {
	// target has no Selection if only a machine is known.
	target       origin.Target
	machineState health.State
	// standing and status are zero if only a machine is known.
	standing              fleet.Standing
	status                api.Status
	advice                fault.Advice
	connected, registered bool
}

func (u *ui) subject() subject {
	if u.conn.Attachment == nil || u.onFleet() {
		return u.fleet.highlighted()
	}
	return u.conn.subject()
}

// onFleet counts Help as the page that it explains.
func (u *ui) onFleet() bool {
	return u.page == u.fleet || (u.page == u.help && u.help.from == u.fleet)
}

func (s subject) name() string {
	if s.whyNoProject() != "" {
		return "a project"
	}
	return s.target.Name()
}

func (s subject) isRunning() bool { return s.standing.State == health.Running }

// badge is the state, followed by the health if checks are failing.
func (s subject) badge() canvas.Span {
	state := badge(s.standing.Tone(), s.standing.State.Word())
	if level := s.standing.Health; !s.isRunning() && (level == health.Degraded || level == health.Unreachable) {
		state.Text += " (" + string(level) + ")"
	}
	return state
}

// uptime is a prefix and the Runtime's uptime, or "" unless it is known to be running.
func (s subject) uptime(prefix string) string {
	if !s.isRunning() || s.standing.Uptime == "" {
		return ""
	}
	return prefix + s.standing.Uptime
}

// whyNoProject is "" if the subject is a project.
func (s subject) whyNoProject() string {
	if s.target.Selection == (api.Selection{}) {
		return "no project is highlighted"
	}
	return ""
}

// whyNoMachine is "" if the subject's machine can be asked.
func (s subject) whyNoMachine() string {
	switch {
	case s.target.Machine.Key == "":
		return "no machine is highlighted"
	case !s.machineState.Answers():
		return s.target.Machine.Name() + " is " + s.machineState.Word()
	default:
		return ""
	}
}

// refusal is why an action is not allowed, or "".
func (s subject) refusal(action fleet.Action) string {
	if noProject := s.whyNoProject(); noProject != "" {
		return cmp.Or(s.whyNoMachine(), noProject)
	}
	return s.standing.Refusal(action)
}

// attended lets SSH ask questions, as it may for work that the user has just asked for.
func attended(target origin.Target) origin.Target {
	target.Machine = target.Machine.Attended()
	return target
}

func sameHome(a, b origin.Target) bool {
	return a.Machine.SameHost(b.Machine) && a.Selection.Home != "" && a.Selection.Home == b.Selection.Home
}
